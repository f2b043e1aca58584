//! The manual's page of kinds is generated from the code.

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/kinds.md");

#[test]
fn the_page_of_kinds_is_current() -> std::io::Result<()> {
    let page = stackdrop_formats::supported(&stackdrop_aws::catalog());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page)?;
    }
    assert!(std::fs::read_to_string(PAGE)? == page, "run `UPDATE_DOCS=1 cargo test --test manual`");
    Ok(())
}
