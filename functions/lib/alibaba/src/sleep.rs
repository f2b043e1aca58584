//! `ALIYUN::ROS::Sleep`. It is nothing in the cloud: its id holds the time at which it began.

use crate::client::now;
use crate::kind::*;

properties! {
    Sleep {
        create_duration: Option<i64>,
        delete_duration: Option<i64>,
    }
}

#[async_trait]
impl Kind<Alibaba> for Sleep {
    const SCHEMA: Schema =
        Schema { tagged: false, resets: true, ..schema("ALIYUN::ROS::Sleep", Identity::Token) };

    fn check(&self) -> Result<(), String> {
        require(
            (0..=1800).contains(&self.create_duration.unwrap_or(0)),
            "CreateDuration must be from 0 to 1800",
        )?;
        require(
            (0..=540).contains(&self.delete_duration.unwrap_or(0)),
            "DeleteDuration must be from 0 to 540",
        )
    }

    async fn read(_: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let live = subjects.iter().filter_map(|subject| {
            let began: i64 = id_of(subject).rsplit('-').next()?.parse().ok()?;
            let left =
                began + subject.spec.create_duration.unwrap_or(0) * 1000 - now().as_millisecond();
            let condition = if left > 0 {
                Condition::Pending("its time to pass".into())
            } else {
                Condition::Ready
            };
            Some(Live {
                condition,
                ..Live::new(subject.physical_id.as_deref(), subject.spec.clone(), Tags::new())
            })
        });
        Ok(live.collect())
    }

    async fn create(_: &Alibaba, subject: &Subject<Self>) -> Result<Created> {
        created(&json!(format!("sleep-{:.8}-{}", subject.token, now().as_millisecond())))
    }

    async fn update(_: &Alibaba, _: &str, _: &Self, _: &Update<Self>) -> Result {
        Ok(())
    }

    async fn delete_all(_: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        let is_over = |subject: &Subject<Self>| {
            subject.since.is_none_or(|since| {
                now().as_second() >= since.as_second() + subject.spec.delete_duration.unwrap_or(0)
            })
        };
        subjects
            .iter()
            .all(is_over)
            .then(Vec::new)
            .ok_or_else(|| Fault::new(FaultKind::InUse, "", "its DeleteDuration has yet to pass"))
    }
}
