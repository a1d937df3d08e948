//! Whether a URL asks for TLS, and whom it trusts. Every driver takes every other's spelling of that.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::address::{is_loopback, parameters, password};

#[cfg(any(feature = "postgres", feature = "cassandra"))]
mod verifier;

/// Names and values are compared in lower case, without `-` and `_`.
const MODE_NAMES: [&str; 3] = ["ssl", "tls", "sslmode"];
const CA_NAMES: [&str; 5] = ["sslrootcert", "sslca", "sslcacerts", "tlscafile", "cacert"];
const SECURE_SCHEMES: [&str; 2] = ["rediss://", "https://"];

/// A URL, and how to secure connections to it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    /// Without the parameters that are about TLS.
    pub(crate) url: String,
    pub(crate) tls: Option<Tls>,
}

/// A certificate is always checked against its authority.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tls {
    /// A PEM file of the authorities, in place of the usual ones.
    pub(crate) ca: Option<PathBuf>,
    /// Off for `verify-ca`, as through a tunnel.
    pub(crate) checks_name: bool,
    /// Whether it is used only to keep a password safe.
    is_implied: bool,
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace(['-', '_'], "")
}

impl Endpoint {
    /// No error repeats the URL, which may hold a password.
    pub(crate) fn parse(given: &str) -> Result<Self, String> {
        let (base, all) = parameters(given);
        let (mut mode, mut ca, mut rest) = (None, None, Vec::new());
        for (name, value) in all {
            if MODE_NAMES.contains(&plain(name).as_str()) {
                mode = Some(plain(value));
            } else if CA_NAMES.contains(&plain(name).as_str()) {
                ca = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
            } else {
                rest.push(format!("{name}={value}"));
            }
        }
        let is_secure = SECURE_SCHEMES.iter().any(|scheme| base.starts_with(scheme));
        let is_asked = is_secure || ca.is_some() || base.starts_with("mongodb+srv://");
        // To libpq, `system` is the usual authorities.
        let ca = ca.filter(|path| path != "system").map(PathBuf::from);
        let tls = Tls { ca, checks_name: true, is_implied: false };
        let tls = match mode.as_deref() {
            Some("false" | "disable" | "disabled") if is_secure => {
                return Err("its scheme asks for TLS, and a parameter turns that off".to_owned());
            }
            Some("false" | "disable" | "disabled") => None,
            Some("true" | "require" | "required" | "verifyfull" | "verifyidentity") => Some(tls),
            Some("verifyca") if tls.ca.is_none() => {
                return Err("`verify-ca` needs a CA file, or anyone's certificate would do".to_owned());
            }
            Some("verifyca") => Some(Tls { checks_name: false, ..tls }),
            None | Some("allow" | "prefer" | "preferred") if is_asked => Some(tls),
            None | Some("allow" | "prefer" | "preferred") => {
                let is_exposed = !is_loopback(given) && (password(given).is_some() || mode.is_some());
                is_exposed.then_some(Tls { is_implied: true, ..tls })
            }
            Some(_) => return Err("the TLS mode is `true`, `false`, `verify-full` or `verify-ca`".to_owned()),
        };
        tls.iter().try_for_each(|tls| tls.authorities().map(drop))?;
        Ok(Self { url: if rest.is_empty() { base.to_owned() } else { format!("{base}?{}", rest.join("&")) }, tls })
    }

    /// For a driver that can't leave a name unchecked.
    #[cfg(any(feature = "mongo", feature = "dynamo", feature = "redis"))]
    pub(crate) fn checking_names(given: &str) -> Result<Self, crate::LiveError> {
        let endpoint = Self::parse(given).map_err(crate::LiveError::Url)?;
        if endpoint.tls.as_ref().is_some_and(|tls| !tls.checks_name) {
            return Err(crate::LiveError::Url("this driver has no `verify-ca`, and always checks the name".to_owned()));
        }
        Ok(endpoint)
    }

    /// A failure to connect, with advice if the user may not know that TLS was tried.
    #[cfg_attr(feature = "dynamo", allow(dead_code, reason = "a DynamoDB URL has no password"))]
    pub(crate) fn explain(&self, failure: impl std::fmt::Display) -> String {
        let advice =
            "\n  = help: TLS was used, as the host is not loopback; to send all in the clear, add `?tls=false`";
        format!("{failure}{}", if self.tls.as_ref().is_some_and(|tls| tls.is_implied) { advice } else { "" })
    }
}

impl Tls {
    /// The same with this CA file, unless the URL gave one.
    #[cfg(feature = "dynamo")]
    pub(crate) fn or_trusting(self, ca: Option<PathBuf>) -> Result<Self, String> {
        let tls = Self { ca: self.ca.or(ca), ..self };
        tls.authorities().map(|_| tls)
    }

    /// The text of the CA file, if there is one.
    pub(crate) fn pem(&self) -> Result<Option<Vec<u8>>, String> {
        let read = |path: &PathBuf| {
            std::fs::read(path).map_err(|error| format!("can't read the CA file {}: {error}", path.display()))
        };
        self.ca.as_ref().map(read).transpose()
    }

    /// The certificates in the CA file, if there is one.
    fn authorities(&self) -> Result<Option<rustls::RootCertStore>, String> {
        let (Some(pem), mut roots) = (self.pem()?, rustls::RootCertStore::empty()) else { return Ok(None) };
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>().unwrap_or_default();
        match roots.add_parsable_certificates(certificates) {
            (1.., 0) => Ok(Some(roots)),
            _ => Err("the CA file is not a list of certificates in PEM".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tls(url: &str) -> Option<Tls> {
        Endpoint::parse(url).unwrap().tls
    }

    #[test]
    fn a_password_leaves_the_machine_in_the_clear_only_on_request() {
        for scheme in ["postgres", "mysql", "cassandra", "redis", "mongodb"] {
            let remote = format!("{scheme}://me:secret@db.example");
            assert!(tls(&remote).is_some_and(|tls| tls.checks_name), "{scheme}");
            assert!(tls(&format!("{remote}?sslmode=prefer")).is_some(), "{scheme}");
            assert_eq!(tls(&format!("{remote}?tls=false")), None, "{scheme}");
            assert_eq!(tls(&format!("{scheme}://me:secret@localhost")), None, "{scheme}");
            assert_eq!(tls(&format!("{scheme}://db.example")), None, "{scheme}");
        }
        assert!(tls("postgres://db.example/shop?user=me&password=secret").is_some());
        assert!(tls("postgres://me:secret@localhost/shop?host=db.example").is_some());
    }

    #[test]
    fn each_drivers_spelling_is_read_and_taken_out() {
        for url in [
            "postgres://localhost/a?sslmode=require",
            "mysql://localhost/a?ssl-mode=VERIFY_IDENTITY",
            "cassandra://localhost?ssl=true",
            "rediss://localhost",
            "mongodb+srv://cluster.example",
            "postgres://localhost/a?sslrootcert=system",
        ] {
            assert_eq!(tls(url), Some(Tls { ca: None, checks_name: true, is_implied: false }), "{url}");
        }
        let url = Endpoint::parse("mongodb://localhost/?a=1&tls=true&b=%20").unwrap().url;
        assert_eq!(url, "mongodb://localhost/?a=1&b=%20");
    }

    #[test]
    fn a_doubtful_setting_is_refused() {
        let manifest = concat!("postgres://localhost?sslrootcert=", env!("CARGO_MANIFEST_PATH"));
        for (url, cause) in [
            ("rediss://localhost?ssl=false", "turns that off"),
            ("postgres://localhost?sslmode=verify-ca", "needs a CA file"),
            ("postgres://localhost?sslmode=maybe", "the TLS mode"),
            ("mysql://localhost?ssl-ca=/no/such.pem", "/no/such.pem"),
            (manifest, "PEM"),
        ] {
            assert!(Endpoint::parse(url).unwrap_err().contains(cause), "{url}");
        }
    }
}
