//! Only an object under `approvals/` approves, and no message on a queue carries authority.

use aws_sdk_sqs::types::QueueAttributeName::{
    ApproximateNumberOfMessages, ApproximateNumberOfMessagesNotVisible,
};
use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

fn queue_url(cloud: &Cloud, queue: &str) -> String {
    let listed = cloud.sqs.list_queues().queue_name_prefix(format!("stackdrop-{queue}"));
    block_on(listed.send()).unwrap().queue_urls.unwrap().remove(0)
}

/// Returns once the sweep has answered for the letter, and deleted it.
fn dead_letter(cloud: &Cloud, body: &Value) {
    cloud.enqueue("DeadLetterQueue", &body.to_string());
    let depth = cloud
        .sqs
        .get_queue_attributes()
        .queue_url(queue_url(cloud, "DeadLetterQueue"))
        .attribute_names(ApproximateNumberOfMessages)
        .attribute_names(ApproximateNumberOfMessagesNotVisible);
    eventually(|| {
        let counts = block_on(depth.clone().send()).unwrap().attributes.unwrap();
        counts.values().all(|count| count == "0").then_some(()).ok_or(format!("{counts:?}"))
    });
}

/// `deliver` is given word of an approval that nobody wrote, and returns once that has been seen.
fn assert_word_approves_nothing(stack: &str, deliver: impl FnOnce(&Scene, &Value)) {
    let scene = Scene::without_region(Cloud::shared(), stack);
    let waiting = scene
        .upload(&file([&scene.role(stack), &settings(json!({"approval": "always"}))]))
        .ends(AwaitingApproval, StackState::Empty);
    let mut word: Value =
        serde_json::from_str(include_str!("../../../events/lambda/s3-upload.json")).unwrap();
    let hash = &waiting.status.plan.as_ref().unwrap().hash;
    word["Records"][0]["s3"]["object"]["key"] = format!("approvals/{stack}/{hash}").into();
    deliver(&scene, &word);

    let unmoved = scene.answer(&waiting.request.id).ends(AwaitingApproval, StackState::Empty);
    assert_eq!(unmoved.request.approved_by, None);
    scene.approve(&unmoved).ends(Done, StackState::Ready);
    scene.just_destroy();
}

#[test]
fn word_of_an_approval_on_the_intake_queue_is_nothing_without_the_object() {
    assert_word_approves_nothing("hearsay-intake", |scene, word| {
        scene.cloud.enqueue("IntakeQueue", &word.to_string());
        // Uploads go through the same queue, so their answers come after the word's.
        for _ in 0..3 {
            scene.sibling("hearsay-marker").upload("").ends(Rejected, StackState::Empty);
        }
    });
}

#[test]
fn word_of_an_approval_among_the_dead_letters_is_nothing_without_the_object() {
    assert_word_approves_nothing("hearsay-dead", |scene, word| dead_letter(scene.cloud, word));
}

#[test]
fn a_request_among_the_dead_letters_is_rejected_and_not_carried_out() {
    let scene = Scene::without_region(Cloud::shared(), "hearsay-request");
    scene.deploy(&file([&scene.role(&scene.stack)]));
    let event = json!({
        "id": "an-event", "time": "2027-01-02T09:10:00Z",
        "source": "stackdrop.request", "detail-type": "Pause Requested",
        "detail": {"stack": scene.stack, "requestId": "unvouched"},
    });
    scene.cloud.enqueue("DeadLetterQueue", &event.to_string());
    assert!(!scene.answer("unvouched").ends(Rejected, StackState::Ready).status.paused);
    scene.just_destroy();
}

#[test]
fn no_queue_may_send_its_dead_letters_to_one_of_stackdrops() {
    let scene = Scene::without_region(Cloud::shared(), "redriving");
    for queue in ["IntakeQueue", "StepQueue", "DeadLetterQueue"] {
        let url = queue_url(scene.cloud, queue);
        let arn = format!("arn:aws:sqs:us-east-1:123456789012:{}", url.rsplit('/').next().unwrap());
        let redrive = json!({"deadLetterTargetArn": arn, "maxReceiveCount": 1}).to_string();
        scene
            .upload(&file([&scene.manifest("sqs/Queue", "q", json!({"redrivePolicy": redrive}))]))
            .ends(Rejected, StackState::Empty)
            .says("is stackdrop's own");
    }
}
