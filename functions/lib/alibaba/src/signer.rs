//! Alibaba Cloud's ACS3-HMAC-SHA256 signature.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Sha256;
use stackdrop_model::digest;

const ALGORITHM: &str = "ACS3-HMAC-SHA256";
/// All that RFC 3986 does not leave unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// What a signature covers.
pub struct Signable<'a> {
    pub method: &'a str,
    /// Already escaped.
    pub path: &'a str,
    pub query: &'a BTreeMap<String, String>,
    /// By lower-case name. Every one is signed.
    pub headers: &'a BTreeMap<String, String>,
    pub body: &'a [u8],
}

impl Signable<'_> {
    pub fn query_string(&self) -> String {
        Vec::from_iter(
            self.query.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value))),
        )
        .join("&")
    }

    fn signed_headers(&self) -> String {
        Vec::from_iter(self.headers.keys().map(String::as_str)).join(";")
    }

    pub fn canonical(&self) -> String {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}:{}\n", value.trim())).collect();
        [
            self.method,
            self.path,
            &self.query_string(),
            &headers,
            &self.signed_headers(),
            &digest(self.body),
        ]
        .join("\n")
    }

    /// The value of the `Authorization` header.
    pub fn authorization(&self, key_id: &str, secret: &str) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
            .expect("HMAC takes a key of any length");
        mac.update(format!("{ALGORITHM}\n{}", digest(self.canonical())).as_bytes());
        let signature = hex::encode(mac.finalize().into_bytes());
        format!(
            "{ALGORITHM} Credential={key_id},SignedHeaders={},Signature={signature}",
            self.signed_headers()
        )
    }
}
