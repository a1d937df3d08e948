//! Each driver over TLS, against a server whose certificate comes from an authority that the test makes.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use nosql_model_core::Designer;
use nosql_model_live::source::Source;
use nosql_model_live::verify::{Options, verify};
use nosql_model_live::{Driver, Sandbox};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::TempDir;

use crate::place::{COUNTERS, OwnServer, deploy, design};
use crate::proxy::{listen, serve_http};

/// `ca.pem`, a certificate of its own for 127.0.0.1, and `other.pem`, an authority that has signed nothing.
struct Certificates(TempDir);

impl Certificates {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let authority = |name: &str| {
            let mut parameters = CertificateParams::default();
            parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            parameters.distinguished_name.push(DnType::CommonName, name);
            let issuer = CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
            std::fs::write(folder.path(&format!("{name}.pem")), issuer.pem()).unwrap();
            issuer
        };
        let ([ca, _], key) = (["ca", "other"].map(authority), KeyPair::generate().unwrap());
        let server = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ca).unwrap();
        std::fs::write(folder.path("server.pem"), server.pem()).unwrap();
        std::fs::write(folder.path("server.key"), key.serialize_pem()).unwrap();
        folder
    }

    fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }

    fn serve(&self, target: &'static str) -> OwnServer {
        OwnServer::start(target, &[("NOSQL_MODEL_ENGINES_TLS", &self.path(""))])
    }
}

fn with(url: &str, parameters: &str) -> String {
    format!("{url}{}{parameters}", if url.contains('?') { '&' } else { '?' })
}

/// `connect` works with the right authority, and with no other. `on` asks for TLS, and `ca` names the file.
fn checks_certificates(
    files: &Certificates,
    url: &str,
    [on, ca]: [&str; 2],
    connect: impl Fn(&str) -> Result<(), String>,
) -> String {
    let trusting = |file| with(url, &format!("{on}&{ca}={}", files.path(file)));
    connect(&trusting("ca.pem")).unwrap();
    for url in [trusting("other.pem"), with(url, on)] {
        let told = connect(&url).unwrap_err();
        assert!(told.contains("UnknownIssuer"), "{url}: {told}");
    }
    trusting("ca.pem")
}

fn checks_the_name(url: &str, connect: impl Fn(&str) -> Result<(), String>) {
    let told = connect(&url.replace("127.0.0.1", "localhost")).unwrap_err();
    assert!(told.contains("not valid for name") || told.contains("NotValidForName"), "{told}");
}

fn connect<D: Driver>(yaml: &str) -> impl Fn(&str) -> Result<(), String> {
    let deployment = deploy::<D::Backend>(yaml);
    move |url| {
        let mut sandbox = Sandbox::new(url, "unused");
        sandbox.timeout = Duration::from_secs(3);
        D::connect(&sandbox, deployment.executor.schema(), &deployment.codec)
            .map(drop)
            .map_err(|error| error.to_string())
    }
}

fn verifies<D: Driver>(yaml: &str, url: &str) {
    let (design, mut options) = (design::<D::Backend>(yaml), Options::default());
    (options.records, options.rounds, options.sample) = (10, 2, 0);
    let (model, layout) = (design.model().unwrap(), design.layout().unwrap());
    assert!(
        verify::<D>(&Designer::new(), &model, &layout, url, &options, |_| ControlFlow::Continue(())).unwrap().passed()
    );
}

#[test]
#[ignore = "needs an engine"]
fn mongo() {
    type D = nosql_model_live::mongo::MongoDriver;
    let files = Certificates::new();
    let server = files.serve("mongo");
    let url = checks_certificates(&files, &server.url, ["tls=true", "tlsCAFile"], connect::<D>(COUNTERS));
    checks_the_name(&url, connect::<D>(COUNTERS));
    verifies::<D>(COUNTERS, &url);
}

#[test]
#[ignore = "needs an engine"]
fn redis() {
    type D = nosql_model_live::redis::RedisDriver;
    let (files, yaml) = (Certificates::new(), format!("{COUNTERS}targets: {{redis: {{nodes: 3}}}}"));
    for target in ["redis", "redis-cluster"] {
        let server = files.serve(target);
        let url = checks_certificates(&files, &server.url, ["", "ssl_ca_certs"], connect::<D>(&yaml));
        checks_the_name(&url, connect::<D>(&yaml));
        verifies::<D>(&yaml, &url);
    }
}

#[test]
#[ignore = "needs an engine"]
fn cassandra() {
    type D = nosql_model_live::cassandra::CassandraDriver;
    let files = Certificates::new();
    let server = files.serve("cassandra");
    verifies::<D>(
        COUNTERS,
        &checks_certificates(&files, &server.url, ["ssl=true", "sslrootcert"], connect::<D>(COUNTERS)),
    );
}

/// The emulator has no TLS, so a proxy has it.
#[test]
#[ignore = "needs an engine"]
fn dynamo() {
    type D = nosql_model_live::dynamo::DynamoDriver;
    let (files, server) = (Certificates::new(), OwnServer::start("dynamo", &[]));
    let chain = vec![CertificateDer::from_pem_file(files.path("server.pem")).unwrap()];
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(
        config.with_single_cert(chain, PrivateKeyDer::from_pem_file(files.path("server.key")).unwrap()).unwrap(),
    );
    let proxy = listen(&server.url, move |client, server| {
        let secured = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), client);
        serve_http(secured, server, &|_, body, forward| forward(&body))
    });
    let url = checks_certificates(&files, &proxy.replace("http:", "https:"), ["", "cacert"], connect::<D>(COUNTERS));
    checks_the_name(&url, connect::<D>(COUNTERS));
    verifies::<D>(COUNTERS, &url);
}

fn source(url: &str) -> Result<(), String> {
    Source::connect(url, true).map(drop).map_err(|error| error.to_string())
}

#[test]
#[ignore = "needs an engine"]
fn postgres() {
    let files = Certificates::new();
    let server = files.serve("postgres");
    assert!(source(&server.url).unwrap_err().contains("no encryption"));
    let url = checks_certificates(&files, &server.url, ["sslmode=require", "sslrootcert"], source);
    checks_the_name(&url, source);
    let tunnelled = url.replace("127.0.0.1", "localhost").replace("=require", "=verify-ca");
    source(&tunnelled).unwrap();
    assert!(source(&tunnelled.replace("ca.pem", "other.pem")).unwrap_err().contains("UnknownIssuer"));
}

#[test]
#[ignore = "needs an engine"]
fn mysql() {
    let files = Certificates::new();
    let server = files.serve("mariadb");
    let url = checks_certificates(&files, &server.url, ["ssl-mode=REQUIRED", "ssl-ca"], source);
    checks_the_name(&url, source);
    source(&url.replace("127.0.0.1", "localhost").replace("=REQUIRED", "=VERIFY_CA")).unwrap();
}

/// `127.1` is this machine, though its text doesn't plainly say so.
#[test]
#[ignore = "needs an engine"]
fn a_password_for_another_host_is_not_sent_in_the_clear() {
    let server = OwnServer::start("postgres", &[]);
    let url = server.url.replace("postgres@127.0.0.1", "postgres:secret@127.1");
    let told = source(&url).unwrap_err();
    assert!(told.contains("tls=false") && !told.contains("secret"), "{told}");
    source(&with(&url, "sslmode=disable")).unwrap();
}
