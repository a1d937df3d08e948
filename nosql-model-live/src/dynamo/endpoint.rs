//! The SDK's clients for a URL: where they connect, whom they trust, and who they say they are.

use aws_config::meta::region::RegionProviderChain;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider, SharedHttpClient};
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use url::{Host, Url};

use crate::tls::Endpoint;
use crate::{LiveError, Sandbox};

/// What the names of AWS's own endpoints end in.
const AWS_DOMAINS: [&str; 3] = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"];

pub(super) struct Clients {
    pub(super) tables: aws_sdk_dynamodb::Client,
    pub(super) streams: aws_sdk_dynamodbstreams::Client,
    pub(super) is_loopback: bool,
}

impl Clients {
    pub(super) async fn new(sandbox: &Sandbox) -> Result<Self, LiveError> {
        let endpoint = Endpoint::checking_names(&sandbox.url)?;
        let url = parse(&endpoint)?;
        // The AWS CLI's variable, which the SDK doesn't read.
        let bundle = std::env::var_os("AWS_CA_BUNDLE").map(Into::into);
        let tls = endpoint.tls.map(|tls| tls.or_trusting(bundle)).transpose().map_err(LiveError::Url)?;
        let ca = tls.map(|tls| tls.pem()).transpose().map_err(LiveError::Url)?.flatten();
        let http = match url.scheme() {
            "http" => aws_smithy_http_client::Builder::new().build_http(),
            _ => https(ca.clone(), ca.is_none())?,
        };
        let timeouts = TimeoutConfig::builder().operation_timeout(sandbox.timeout).build();
        let config = identity(&url, ca).await?.into_builder().http_client(http).timeout_config(timeouts).build();
        let address = url.as_str().trim_end_matches('/');
        let tables = aws_sdk_dynamodb::config::Builder::from(&config).endpoint_url(address);
        let mut streams = aws_sdk_dynamodbstreams::config::Builder::from(&config);
        // AWS has the streams on another host, which the SDK knows. An emulator has one for both.
        if aws_region(&url).is_none() {
            streams = streams.endpoint_url(address);
        }
        Ok(Self {
            tables: aws_sdk_dynamodb::Client::from_conf(tables.build()),
            streams: aws_sdk_dynamodbstreams::Client::from_conf(streams.build()),
            is_loopback: is_loopback(&url),
        })
    }
}

fn parse(endpoint: &Endpoint) -> Result<Url, LiveError> {
    let url = Url::parse(&endpoint.url).map_err(|error| LiveError::Url(error.to_string()))?;
    let problem = match url.scheme() {
        "http" | "https" if !url.username().is_empty() || url.password().is_some() => "takes no user or password",
        "http" | "https" if url.query().is_some() => "takes no parameter but a CA file",
        "http" if endpoint.tls.is_some() => "with TLS begins with https://",
        "http" | "https" => return Ok(url),
        _ => "begins with https:// or http://",
    };
    Err(LiveError::Url(format!("a DynamoDB endpoint {problem}")))
}

fn https(ca: Option<Vec<u8>>, trusts_the_usual: bool) -> Result<SharedHttpClient, LiveError> {
    let trusted = TrustStore::empty().with_native_roots(trusts_the_usual);
    let trusted = ca.into_iter().fold(trusted, TrustStore::with_pem_certificate);
    let context = TlsContext::builder().with_trust_store(trusted).build();
    let builder = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::AwsLc));
    Ok(builder.tls_context(context.map_err(|error| LiveError::Url(error.to_string()))?).build_https())
}

/// The credentials and the region. Loopback gets dummies, so that no real ones are looked for or sent.
async fn identity(url: &Url, ca: Option<Vec<u8>>) -> Result<SdkConfig, LiveError> {
    if is_loopback(url) {
        let dummies = SharedCredentialsProvider::new(Credentials::new("dummy", "dummy", None, None, "loopback"));
        let config = SdkConfig::builder().behavior_version(BehaviorVersion::latest()).region(Region::new("us-east-1"));
        return Ok(config.credentials_provider(dummies).build());
    }
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(https(ca, true)?);
    if let Some(region) = aws_region(url) {
        loader = loader.region(RegionProviderChain::first_try(Region::new(region.to_owned())));
    }
    let config = loader.load().await;
    match config.region() {
        Some(_) => Ok(config),
        None => Err(LiveError::Url("it names no AWS region, so set AWS_REGION".to_owned())),
    }
}

/// The region in one of AWS's own endpoints, as `dynamodb.eu-west-1.amazonaws.com`.
fn aws_region(url: &Url) -> Option<&str> {
    let within = AWS_DOMAINS.iter().find_map(|domain| url.domain()?.strip_suffix(domain))?;
    within.split('.').skip_while(|label| !matches!(*label, "dynamodb" | "dynamodb-fips" | "ddb")).nth(1)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_dynamodb::config::ProvideCredentials;

    use super::*;

    fn url(text: &str) -> Result<Url, LiveError> {
        parse(&Endpoint::checking_names(text)?)
    }

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let check = |text| is_loopback(&url(text).unwrap());
        assert!(["http://127.0.0.1:8000", "https://LOCALHOST", "http://[::1]:1/"].into_iter().all(check));
        assert!(!["http://localhost.example", "http://127.0.0.1.example"].into_iter().any(check));
    }

    #[test]
    fn a_refused_url_is_not_repeated() {
        for text in ["http://ann:hunter2@127.0.0.1", "https://ann:hunter2@127.0.0.1", "hunter2"] {
            assert!(!url(text).unwrap_err().to_string().contains("hunter2"));
        }
    }

    #[test]
    fn an_aws_endpoint_tells_its_region() {
        for (host, region) in [
            ("dynamodb.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("dynamodb.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
            ("vpce-1a-2b.dynamodb.us-east-2.vpce.amazonaws.com", Some("us-east-2")),
            ("dynamodb.us-west-2.api.aws", Some("us-west-2")),
            ("dynamodb.eu-west-1.example", None),
        ] {
            assert_eq!(aws_region(&url(&format!("https://{host}")).unwrap()), region);
        }
    }

    /// It runs itself again with a profile in its environment, and sends no request.
    #[test]
    fn only_a_remote_host_gets_the_usual_credentials() {
        if std::env::var("AWS_PROFILE").as_deref() != Ok("of-the-test") {
            let file = tempfile::NamedTempFile::new().unwrap();
            let profile = "[of-the-test]\naws_access_key_id = profiled\naws_secret_access_key = dummy\n";
            std::fs::write(&file, profile).unwrap();
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            again.arg("only_a_remote_host_gets").env_clear().env("AWS_SHARED_CREDENTIALS_FILE", file.path());
            let output = again.envs([("AWS_PROFILE", "of-the-test"), ("AWS_EC2_METADATA_DISABLED", "true")]).output();
            let printed = String::from_utf8(output.unwrap().stdout).unwrap();
            return assert!(printed.contains("1 passed"), "{printed}");
        }
        let of = |text: &str| {
            crate::driver::runtime().unwrap().block_on(async {
                let config = identity(&url(text).unwrap(), None).await.unwrap();
                let credentials = config.credentials_provider().unwrap().provide_credentials().await.unwrap();
                format!("{} in {}", credentials.access_key_id(), config.region().unwrap())
            })
        };
        assert_eq!(of("https://dynamodb.eu-west-1.amazonaws.com"), "profiled in eu-west-1");
        assert_eq!(of("https://127.0.0.1:8000"), "dummy in us-east-1");
    }
}
