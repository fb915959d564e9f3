pub fn validate(_: &str) -> Result<(), String> {
    Ok(())
}
