//! Prints a store's location without the credentials that its URL may hold.

/// Returns `location` with `***` in place of a URL's user, password, query and fragment.
///
/// This works on the text, because a URL that fails to parse is printed too.
pub fn redacted(location: &str) -> String {
    let Some((scheme, rest)) = location.split_once("://") else { return location.to_owned() };
    // A password may hold any character unescaped, so all that precedes the last `@` is hidden,
    // unless that `@` is plainly part of the path.
    let is_user_info = |before: &str| before.contains(':') || !before.contains('/');
    let (user, rest) = match rest.rsplit_once('@') {
        // The `@` may be within the query, so what follows it may be secret too.
        Some((before, _)) if before.contains(['?', '#']) => ("***", ""),
        Some((before, after)) if is_user_info(before) => ("***@", after),
        _ => ("", rest),
    };
    match rest.split_once(['?', '#']) {
        Some((path, _)) => format!("{scheme}://{user}{path}?***"),
        None => format!("{scheme}://{user}{rest}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_nothing_else() {
        for (location, shown) in [
            ("/data/a@b?c", "/data/a@b?c"),
            ("s3://bucket/ann@example.org", "s3://bucket/ann@example.org"),
            ("hdfs://name:8020/davy", "hdfs://name:8020/davy"),
            ("s3://key:secret@bucket/davy", "s3://***@bucket/davy"),
            ("s3://key:se/c@ret@bucket", "s3://***@bucket"),
            ("s3://token@bucket/davy?signature=secret", "s3://***@bucket/davy?***"),
            ("s3://bucket/davy?password=se@cret", "s3://***"),
        ] {
            assert_eq!(redacted(location), shown);
        }
    }
}
