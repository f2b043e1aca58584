//! The signer, against Alibaba's published vector and against what its own SDK signed.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use stackdrop_alibaba::signer::Signable;
use stackdrop_model::digest;

fn map<const N: usize>(entries: [(&str, &str); N]) -> BTreeMap<String, String> {
    entries.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

#[test]
fn the_published_vector_is_reproduced() {
    let query = map([
        ("ImageId", "win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd"),
        ("RegionId", "cn-shanghai"),
    ]);
    let headers = map([
        ("host", "ecs.cn-shanghai.aliyuncs.com"),
        ("x-acs-action", "RunInstances"),
        ("x-acs-content-sha256", &digest("")),
        ("x-acs-date", "2023-10-26T10:22:32Z"),
        ("x-acs-signature-nonce", "3156853299f313e23d1673dc12e1703d"),
        ("x-acs-version", "2014-05-26"),
    ]);
    let request =
        Signable { method: "POST", path: "/", query: &query, headers: &headers, body: b"" };
    assert_eq!(
        digest(request.canonical()),
        "7ea06492da5221eba5297e897ce16e55f964061054b7695beedaac1145b1e259"
    );
    let authorization = request.authorization("YourAccessKeyId", "YourAccessKeySecret");
    assert!(
        authorization.ends_with(
            ",Signature=06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0"
        ),
        "{authorization}"
    );
}

#[test]
#[ignore = "needs STACKDROP_REFERENCES"]
fn every_request_that_the_sdk_signed_is_reproduced() {
    let path = Path::new(&std::env::var("STACKDROP_REFERENCES").unwrap())
        .join("specs/alibaba-sdk-requests.json");
    let recorded: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert_eq!(recorded["requests"].as_array().unwrap().len(), 15);
    for sent in recorded["requests"].as_array().unwrap() {
        let (target, authorization, body) =
            (text(&sent["target"]), text(&sent["headers"]["authorization"]), text(&sent["body"]));
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let signed = authorization.split(['=', ',']).nth(3).unwrap().split(';');
        let request = Signable {
            method: &text(&sent["method"]),
            path,
            query: &form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: &signed.map(|name| (name.to_owned(), text(&sent["headers"][name]))).collect(),
            body: body.as_bytes(),
        };
        assert_eq!(request.canonical(), sent["canonical_request"]);
        assert_eq!(
            request.authorization(
                &text(&recorded["access_key_id"]),
                &text(&recorded["access_key_secret"])
            ),
            authorization
        );
    }
}
