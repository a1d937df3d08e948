//! Telling from a URL's text alone whether it stays on this machine.

use std::net::{Ipv4Addr, Ipv6Addr};

/// What stands for a password in a message.
const HIDDEN: &str = "***";

/// Whether every host of `url` is `localhost` or a loopback address.
///
/// The drivers' parsers differ on odd URLs, so whatever could be read in two ways is not local. No name is resolved.
pub(crate) fn is_loopback(url: &str) -> bool {
    let (url, parameters) = parameters(url);
    // Such a parameter may take the place of the URL's host, and all before an `@` may be read as a user.
    if parameters.iter().any(|(name, value)| name.contains("host") || name.contains(['%', '@']) || value.contains('@'))
    {
        return false;
    }
    let Some((scheme, rest)) = url.split_once("://") else { return false };
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let hosts = authority.split_once('@').map_or(authority, |(_, hosts)| hosts);
    // A scheme such as `mongodb+srv` looks its hosts up in DNS.
    scheme.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !url.contains(|letter: char| letter == '\\' || letter.is_whitespace() || letter.is_control())
        && !tail.contains('@')
        && hosts.split(',').all(is_loopback_host)
}

fn is_loopback_host(address: &str) -> bool {
    let is_port = |port: &str| port.parse::<u16>().is_ok();
    let host = address.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(address, |(host, _)| host);
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(host) => host.parse().is_ok_and(|address: Ipv6Addr| address.is_loopback()),
        None => host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback()),
    }
}

/// The URL without its query, and the query's names and values, still encoded.
pub(crate) fn parameters(url: &str) -> (&str, Vec<(&str, &str)>) {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    (base, pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect())
}

/// The password in a URL, before its host or as a parameter.
pub(crate) fn password(url: &str) -> Option<&str> {
    let credentials = url.split_once("://").map_or(url, |(_, rest)| rest).rsplit_once('@');
    let leading = credentials.and_then(|(credentials, _)| credentials.split_once(':')).map(|(_, password)| password);
    let named = parameters(url).1.into_iter().find(|(name, _)| *name == "password").map(|(_, password)| password);
    named.or(leading).filter(|password| !password.is_empty())
}

/// A driver's message without the URL's password, should it quote that.
pub(crate) fn without_password(message: &str, url: &str) -> String {
    password(url).map_or_else(|| message.to_owned(), |password| message.replace(password, HIDDEN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_hosts_are_local() {
        for url in [
            "redis://127.0.0.1:6379",
            "redis://:secret@LOCALHOST/2",
            "http://127.8.9.10",
            "cassandra://me:s%40cret@[::1]:9042",
            "cassandra://[::1]",
            "postgres://localhost/shop?sslrootcert=/etc/my%20host.pem",
            "mongodb://127.0.0.1:1,localhost:2/?replicaSet=a",
        ] {
            assert!(is_loopback(url), "{url}");
        }
    }

    #[test]
    fn other_hosts_and_doubtful_urls_are_not() {
        for url in [
            "",
            "localhost",
            "redis://",
            "redis://db.example",
            "redis://192.0.2.1",
            "redis://0.0.0.0",
            "redis://[2001:db8::1]:1",
            "redis://localhost.example",
            "redis://127.0.0.1.example",
            "redis://localhost:1@db.example",
            "redis://a@localhost:1@db.example",
            "http://db.example\\@localhost",
            "http://db.example#@localhost",
            "mongodb://localhost/a@db.example",
            "mongodb://localhost,db.example",
            "mongodb+srv://localhost",
            "postgres://localhost/shop?hostaddr=192.0.2.1",
            "postgres://localhost/shop?%68ost=db.example",
            "postgres://localhost?a=b@db.example",
        ] {
            assert!(!is_loopback(url), "{url}");
        }
    }

    #[test]
    fn a_quoted_password_is_hidden() {
        let url = "redis://me:s3:cr@t@localhost";
        assert_eq!(without_password(&format!("can't use {url}"), url), "can't use redis://me:***@localhost");
        assert_eq!(without_password("refused", "redis://localhost:1"), "refused");
    }
}
