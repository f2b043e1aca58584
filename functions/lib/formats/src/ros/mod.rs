use crate::field::*;
pub struct Template<'a> {
    pub document: Field<'a>,
    pub region: Field<'a>,
    pub parameters: Field<'a>,
}
impl Template<'_> {
    pub async fn read(
        &self,
        _: &crate::Formats,
        _: &stackdrop_engine::reader::Input<'_>,
        r: &Report,
    ) -> Result<Option<stackdrop_model::Blueprint>, stackdrop_engine::reader::ReadError> {
        self.check(r);
        Ok(None)
    }
    pub fn check(&self, _: &Report) {
        let _ = (&self.region, &self.parameters);
        self.document.refuse("this version reads no ROS templates")
    }
}
