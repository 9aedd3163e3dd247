//! A file or a folder, on this machine or on S3 or HDFS. Its methods block.

use std::io;
use std::path::{Path, PathBuf};

use davy_error::{Error, Result};
use davy_store::{PlainEntry, Store};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::runtime::Handle;

/// What Java escapes in the path of a URI.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

#[derive(Clone)]
pub struct Entry {
    /// The path as the user wrote it, or the URL without its credentials.
    pub path: PathBuf,
    pub remote: Option<(Store, PlainEntry)>,
}

/// Where a path starts, and the names that lead on from there.
pub struct Route {
    root: PathBuf,
    store: Option<Store>,
    pub steps: Vec<PathBuf>,
}

impl Route {
    pub fn new(path: &Path) -> Result<Self> {
        let steps = |path: &Path| path.iter().map(PathBuf::from).collect();
        let local = |path: &Path| Self { root: PathBuf::new(), store: None, steps: steps(path) };
        let text = path.to_str().unwrap_or_default();
        if matches!(text, "file:" | "file://") || path.as_os_str().is_empty() {
            return Err(Error::query("a path is empty"));
        }
        if let Some(rest) = text.strip_prefix("file://").or_else(|| text.strip_prefix("file:")) {
            return Ok(local(rest.as_ref()));
        }
        let Some((scheme, rest)) = text.split_once("://") else { return Ok(local(path)) };
        let (server, key) = rest.split_once('/').unwrap_or((rest, ""));
        let origin = format!("{scheme}://{server}");
        let root = PathBuf::from(davy_store::redacted(&origin));
        // A password may have a slash, and then the server seems to end within it.
        let has_port = |(_, port): (&str, &str)| port.parse::<u16>().is_ok();
        let has_user = server.contains('@')
            || key.contains('@') && !server.rsplit_once(':').is_none_or(has_port);
        let has_query = rest.split_once('?').is_some_and(|(_, query)| {
            query.split('/').next().is_some_and(|first| first.contains('='))
        });
        if has_user || has_query {
            let cause =
                "credentials or a query in a URL are not supported; put them in the environment";
            return Err(Error::unreadable(davy_store::redacted(text).as_ref(), cause));
        }
        let store = Store::open(&origin).map_err(|cause| Error::unreadable(&root, cause))?;
        Ok(Self { root, store: Some(store), steps: steps(key.trim_start_matches('/').as_ref()) })
    }

    /// Returns what the first `count` steps lead to, if anything is there.
    pub fn find(&self, count: usize) -> Result<Option<Entry>> {
        let within: PathBuf = self.steps[..count].iter().collect();
        let path = self.root.join(&within);
        let failed = |cause: &dyn std::fmt::Display| Error::unreadable(&path, cause);
        let remote = match &self.store {
            Some(store) => {
                let found = Handle::current().block_on(store.find_plain(&within.to_string_lossy()));
                let Some(found) = found.map_err(|cause| failed(&cause))? else { return Ok(None) };
                Some((store.clone(), found))
            }
            None if count == 0 || path.try_exists().map_err(|cause| failed(&cause))? => None,
            None => return Ok(None),
        };
        Ok(Some(Entry { path, remote }))
    }
}

impl Entry {
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    pub fn is_folder(&self) -> bool {
        match &self.remote {
            Some((_, entry)) => entry.size().is_none(),
            None => self.local().is_dir(),
        }
    }

    /// Returns what is directly in a folder, in the order of the names.
    pub fn children(&self) -> Result<Vec<Self>> {
        let child = |name: &Path, remote| Self { path: self.path.join(name), remote };
        let list = || match &self.remote {
            Some((store, folder)) => {
                let listed = Handle::current().block_on(store.list_plain(folder));
                let entries = listed.map_err(io::Error::other)?.into_iter();
                Ok(entries
                    .map(|each| child(each.name().as_ref(), Some((store.clone(), each.clone()))))
                    .collect())
            }
            None => self
                .local()
                .read_dir()?
                .map(|each| Ok(child(each?.file_name().as_ref(), None)))
                .collect(),
        };
        let children: io::Result<Vec<_>> = list();
        let mut children = children.map_err(|cause| Error::unreadable(&self.path, cause))?;
        children.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(children)
    }

    /// Returns a path that is the same for every spelling of this entry, and every link to it.
    pub fn identity(&self) -> PathBuf {
        let resolved = self.remote.is_none().then(|| self.local().canonicalize().ok()).flatten();
        resolved.unwrap_or_else(|| self.path.clone())
    }

    /// Returns the path from the root, without following links.
    pub fn absolute(&self) -> PathBuf {
        let absolute = self.remote.is_none().then(|| std::path::absolute(self.local()).ok());
        absolute.flatten().unwrap_or_else(|| self.path.clone())
    }

    /// Returns the name that Spark's `input_file_name` gives.
    pub fn url(&self) -> String {
        let path = self.absolute().to_string_lossy().into_owned();
        let escape = |c: char| match c.is_ascii() {
            true => utf8_percent_encode(c.encode_utf8(&mut [0; 4]), ESCAPED).to_string(),
            false => c.to_string(),
        };
        let scheme = if self.remote.is_some() { "" } else { "file://" };
        scheme.to_owned() + &path.chars().map(escape).collect::<String>()
    }

    /// An empty path is the working folder, where a relative pattern starts.
    fn local(&self) -> &Path {
        if self.path.as_os_str().is_empty() { Path::new(".") } else { &self.path }
    }
}
