//! The client under roots that are not the vendors', which no installed part of Davy can be given.
//! `tests/attestation` drives it with evidence that it signs itself.
//!
//! It takes one JSON [`Request`] on standard input. It prints the answer, or else the error, and
//! exits as `davy` would.

// The type of a whole query's future nests deeper than the compiler's default allows.
#![recursion_limit = "256"]

use std::path::PathBuf;
use std::process::ExitCode;

use davy_catalog::Home;
use davy_client::{Attachments, Session, Settings};
use davy_control::Interrupt;
use davy_error::Result;
use davy_files::write::WriteOptions;
use davy_runtime::Binaries;
use davy_runtime::attest::{Inspection, Roots};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    /// Intel's, Milan's, Genoa's and Turin's.
    roots: [String; 4],
    home: PathBuf,
    policy: Option<PathBuf>,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Action {
    Inspect { folder: PathBuf, at: Option<i64>, fetch: bool },
    Query(Query),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    sql: String,
    store: String,
    host: PathBuf,
    enclave: PathBuf,
    image: Option<PathBuf>,
    runner: Option<Vec<String>>,
    partitions: Option<usize>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let request = serde_json::from_reader(std::io::stdin()).expect("a request");
    let Err(error) = serve(request).await else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::from(
        if matches!(error.kind(), davy_error::Kind::Attestation | davy_error::Kind::Integrity) {
            3
        } else {
            1
        },
    )
}

async fn serve(Request { roots, home, policy, action }: Request) -> Result<()> {
    let [intel, milan, genoa, turin] = roots;
    let roots = Roots { intel, milan, genoa, turin };
    match action {
        Action::Inspect { folder, at, fetch } => {
            let (policy, fetch_into) = (policy.as_deref(), fetch.then_some(&*home));
            let inspection = Inspection { folder: &folder, at, policy, fetch_into, roots: &roots };
            println!("{}", inspection.run().await?.to_json());
            Ok(())
        }
        Action::Query(Query { sql, store, host, enclave, image, runner, partitions }) => {
            let (home, binaries) = (Home::open(&home, None)?, Binaries { host, enclave });
            let mut session = Session::open(home, &store, binaries, Interrupt::default())?;
            let kind = if runner.is_some() { "hadoop" } else { "local" };
            let text = |path: PathBuf| path.display().to_string();
            let (policy, image) = (policy.map(text), image.map(text));
            let settings = Settings {
                runner: kind.to_owned(),
                policy,
                image,
                partitions,
                ..Settings::default()
            };
            let attachments = Attachments { runner_command: runner, roots, progress: None };
            session.configure(settings, attachments).await?;
            let answered = answer(&mut session, &sql).await;
            session.close().await.and(answered)
        }
    }
}

/// Prints `[ROWS, REPORT]`.
async fn answer(session: &mut Session, sql: &str) -> Result<()> {
    let query = session.sql(sql, &Default::default()).await?.expect("a query");
    let rows = session.collect(&query).await?;
    print!("[");
    rows.print(&WriteOptions::of_command("json", false).expect("a format"), std::io::stdout())
        .expect("an output to write to");
    println!(", {}]", session.last_report().expect("a job").to_json());
    Ok(())
}
