//! The rustls configuration of the drivers that take one.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::Tls;

impl Tls {
    /// A driver that reaches a cluster's nodes by their addresses gives the URL's host as `alias`, and a certificate
    /// for that name will then do for any node.
    pub(crate) fn client_config(&self, alias: Option<&str>) -> Result<ClientConfig, String> {
        let roots = self.authorities()?.unwrap_or_else(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots
        });
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let verifier = Verifier {
            usual: usual.map_err(|error| format!("there is no authority to trust: {error}"))?,
            alias: alias.and_then(|host| ServerName::try_from(host.to_owned()).ok()),
            checks_name: self.checks_name,
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.dangerous();
        Ok(builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }
}

/// The usual checks, but for which name a certificate may have.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    alias: Option<ServerName<'static>>,
    checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |name| self.usual.verify_server_cert(certificate, chain, name, ocsp, now);
        // The name is checked last, so all else has passed by then.
        match verify(name) {
            Err(
                error @ Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                ),
            ) => match &self.alias {
                _ if !self.checks_name => Ok(ServerCertVerified::assertion()),
                Some(alias) => verify(alias),
                None => Err(error),
            },
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
