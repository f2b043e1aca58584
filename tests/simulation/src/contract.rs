//! What the engine relies on in each port. The in-memory ports and AWS's adapters both pass it.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use stackdrop_engine::Error;
use stackdrop_engine::ports::{
    Item, Key, Message, Objects, Precondition, Queue, StepId, Store, Write,
};
use tokio::time::Instant;

fn key(sort: impl ToString) -> Key {
    Key::new("contract", sort)
}

fn item(version: u64, body: &str) -> Option<Item> {
    Some(Item { version, body: body.to_owned() })
}

fn write(sort: impl ToString, item: Option<Item>, expect: Option<u64>) -> Write {
    Write { key: key(sort), item, expect, expires: None }
}

pub async fn store(store: &dyn Store) {
    let conflicts = async |writes| matches!(store.write(writes).await, Err(Error::Conflict));
    assert_eq!(store.get(&[]).await.unwrap(), []);
    assert!(
        conflicts(vec![write("a", item(2, "x"), Some(1))]).await,
        "an absent item has no version"
    );
    store.write(vec![write("a", item(1, "é\"\n"), Some(0))]).await.unwrap();
    assert!(conflicts(vec![write("a", item(1, "again"), Some(0))]).await);
    assert_eq!(
        store.get(&[key("b"), key("a"), key("a")]).await.unwrap(),
        [None, item(1, "é\"\n"), item(1, "é\"\n")]
    );

    assert!(
        conflicts(vec![write("b", item(1, "b"), None), write("a", item(8, "a"), Some(7))]).await
    );
    assert_eq!(store.get(&[key("b")]).await.unwrap(), [None], "a write is all or nothing");
    assert!(conflicts(vec![write("a", None, Some(7))]).await);

    let racers = (0..10).map(|racer| {
        store.write(vec![
            write("a", item(2, "won"), Some(1)),
            write(format!("racer{racer}"), item(1, "x"), None),
        ])
    });
    assert_eq!(
        join_all(racers).await.iter().filter(|outcome| outcome.is_ok()).count(),
        1,
        "one of many wins"
    );
    assert_eq!(store.query("contract", "racer").await.unwrap().len(), 1);
    store.write(vec![write("a", None, Some(2)), write("never there", None, None)]).await.unwrap();
    assert_eq!(store.get(&[key("a")]).await.unwrap(), [None]);

    // Over a megabyte and over a hundred keys, so that reads take several pages.
    let (sorts, body): (Vec<_>, _) =
        ((0..150).map(|number| format!("many#{number:03}")).collect(), "x".repeat(10_000));
    for chunk in sorts.rchunks(100) {
        store
            .write(chunk.iter().map(|sort| write(sort, item(1, &body), None)).collect())
            .await
            .unwrap();
    }
    assert_eq!(
        store
            .query("contract", "many#")
            .await
            .unwrap()
            .into_iter()
            .map(|(sort, _)| sort)
            .collect::<Vec<_>>(),
        sorts
    );
    assert_eq!(store.query("contract", "").await.unwrap().len(), 151);
    assert_eq!(store.query("contrac", "").await.unwrap(), []);
    assert!(
        store
            .get(&sorts.iter().map(key).collect::<Vec<_>>())
            .await
            .unwrap()
            .iter()
            .all(Option::is_some)
    );

    let is_refused = async |writes| matches!(store.write(writes).await, Err(Error::Unavailable(_)));
    assert!(
        is_refused(sorts[..101].iter().map(|sort| write(sort, None, None)).collect()).await,
        "101 writes"
    );
    assert!(
        is_refused(vec![write("c", item(1, "x"), None), write("c", None, None)]).await,
        "one item twice"
    );
    assert!(
        is_refused(vec![write("c", item(1, &"x".repeat(410 * 1024)), None)]).await,
        "over 400 KB"
    );
}

pub async fn objects(bucket: &dyn Objects) {
    let key = "contract/an object é.json";
    let put = async |text: &str, only_if| bucket.put(key, text.into(), only_if).await;
    assert_eq!(
        (bucket.head(key, None).await.unwrap(), bucket.get(key, None).await.unwrap()),
        (None, None)
    );
    let first = put("one", Precondition::Absent).await.unwrap();
    assert!(matches!(put("other", Precondition::Absent).await, Err(Error::Conflict)));
    let described = bucket.head(key, None).await.unwrap().unwrap();
    assert_eq!((described.size, &described.version), (3, &first));

    let second = put("two", Precondition::Etag(described.etag.clone())).await.unwrap();
    assert!(matches!(put("late", Precondition::Etag(described.etag)).await, Err(Error::Conflict)));
    assert_eq!(bucket.head(key, None).await.unwrap().unwrap().version, second);
    assert_eq!(bucket.get(key, None).await.unwrap().unwrap(), b"two");
    assert_eq!(bucket.get(key, Some(&first)).await.unwrap().unwrap(), b"one");
}

/// The receiving end of a queue whose visibility timeout is [`VISIBILITY`].
#[async_trait]
pub trait Inbox {
    /// One message, if any comes within a second.
    async fn take(&self, acknowledge: bool) -> Option<Message>;
}

pub const VISIBILITY: Duration = Duration::from_secs(2);

pub async fn queue(queue: &dyn Queue, inbox: &dyn Inbox) {
    let step = |number| Message::Step(StepId { stack: "a/é".into(), pass: "p".into(), number });
    let next = async |acknowledge| {
        for _ in 0..60 {
            if let Some(message) = inbox.take(acknowledge).await {
                return message;
            }
        }
        panic!("no message came");
    };
    queue.send(Vec::new(), Duration::ZERO).await.unwrap();
    let mut expected: Vec<_> =
        (0..24).map(step).chain([Message::Advance { stack: "a".into() }]).collect();
    queue.send(expected.clone(), Duration::ZERO).await.unwrap();
    while !expected.is_empty() {
        let message = next(true).await;
        expected.retain(|other| *other != message);
    }

    let sent = Instant::now();
    queue.send(vec![step(99)], Duration::from_millis(1100)).await.unwrap();
    assert_eq!(next(false).await, step(99));
    assert!(sent.elapsed() >= Duration::from_secs(2), "a delay is rounded up to whole seconds");
    assert_eq!(next(true).await, step(99), "what is not acknowledged comes again");
    assert!(sent.elapsed() >= Duration::from_secs(2) + VISIBILITY);

    queue
        .send(vec![step(100)], Duration::from_secs(5000))
        .await
        .expect("a long delay is cut, not refused");
    for _ in 0..3 {
        assert_eq!(inbox.take(true).await, None);
    }
}
