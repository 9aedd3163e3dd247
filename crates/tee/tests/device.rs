//! The two interfaces that give quotes, each against a stand-in that keeps its documented contract.
//!
//! A stand-in's quote is the report data that it was given, so a test can see what was bound.

#![cfg(target_os = "linux")]

use std::io::{self, ErrorKind};

use davy_attest::{Evidence, Measurement, Platform};
use davy_tee::{Attester, Device, Files, SgxDevice, TsmDevice};

/// Stands in for `/dev/attestation`, which has no quote to give without SGX.
struct Gramine {
    kind: Option<&'static str>,
    data: [u8; 64],
}

/// Stands in for `/sys/kernel/config/tsm/report`, after `Documentation/ABI/testing/configfs-tsm`.
#[derive(Default)]
struct Tsm {
    provider: Option<&'static str>,
    folder: Option<String>,
    inblob: Option<[u8; 64]>,
    generation: u64,
    busy_reads: u32,
    other_writes: u64,
}

impl Files for Gramine {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        match (path, self.kind) {
            ("/dev/attestation/attestation_type", Some(kind)) => Ok(kind.into()),
            ("/dev/attestation/quote", Some("dcap")) => Ok(self.data.to_vec()),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()> {
        assert_eq!(path, "/dev/attestation/user_report_data");
        self.data = *data;
        Ok(())
    }

    fn create_dir(&mut self, _: &str) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn remove_dir(&mut self, _: &str) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }
}

impl Tsm {
    fn attribute<'a>(&self, path: &'a str) -> io::Result<&'a str> {
        let inside = self.folder.as_ref().and_then(|folder| path.strip_prefix(folder));
        inside.and_then(|rest| rest.strip_prefix('/')).ok_or(ErrorKind::NotFound.into())
    }
}

impl Files for &mut Tsm {
    fn read(&mut self, path: &str) -> io::Result<Vec<u8>> {
        match (self.attribute(path)?, self.provider.unwrap()) {
            ("provider", provider) => Ok(format!("{provider}\n").into()),
            ("generation", _) => Ok(format!("{}\n", self.generation).into()),
            ("outblob", _) if self.busy_reads > 0 => {
                self.busy_reads -= 1;
                Err(ErrorKind::ResourceBusy.into())
            }
            ("outblob", _) => self.inblob.map(Vec::from).ok_or(ErrorKind::InvalidInput.into()),
            ("auxblob", "sev_guest") => Ok(b"table".into()),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn write(&mut self, path: &str, data: &[u8; 64]) -> io::Result<()> {
        assert_eq!(self.attribute(path)?, "inblob");
        self.inblob = Some(*data);
        self.generation += 1 + self.other_writes;
        Ok(())
    }

    fn create_dir(&mut self, path: &str) -> io::Result<()> {
        assert_eq!(path.rsplit_once('/').unwrap().0, "/sys/kernel/config/tsm/report");
        self.provider.ok_or(io::Error::from_raw_os_error(libc::ENXIO))?;
        assert_eq!(self.folder.replace(path.to_owned()), None);
        (self.inblob, self.generation) = (None, 0);
        Ok(())
    }

    fn remove_dir(&mut self, path: &str) -> io::Result<()> {
        assert_eq!(self.folder.take().as_deref(), Some(path));
        Ok(())
    }
}

/// Checks that each request gets a quote of its own, over the report data that it gave.
fn check(mut device: impl Device, platform: Platform, certificates: &[u8]) {
    assert_eq!(device.platform(), platform);
    for report_data in [[1; 64], [9; 64]] {
        let quote = device.quote(&report_data).unwrap();
        assert_eq!((&quote.bytes[..], &quote.certificates[..]), (&report_data[..], certificates));
    }
}

#[test]
fn evidence_is_over_the_report_data_that_the_verifier_expects() {
    let device = SgxDevice::open(Gramine { kind: Some("dcap"), data: [0; 64] }).unwrap().unwrap();
    let (key, job) = ([2; 32], [1; 16]);
    let evidence = Attester::new(Box::new(device)).evidence(&key, &job).unwrap();
    let report_data = Evidence::simulated(&Measurement(vec![]), &key, &job).quote().to_vec();
    assert_eq!(evidence, Evidence::new(Platform::Sgx, &key, report_data, vec![]));
}

#[test]
fn gramine_is_sgx_only_if_it_says_dcap() {
    let device = |kind| SgxDevice::open(Gramine { kind, data: [0; 64] }).unwrap();
    assert!(device(None).is_none() && device(Some("none")).is_none());
    check(device(Some("dcap")).unwrap(), Platform::Sgx, b"");
}

#[test]
fn configfs_names_its_platform_waits_while_busy_and_leaves_no_folder() {
    for (provider, platform, certificates) in
        [("tdx_guest", Platform::Tdx, &b""[..]), ("sev_guest", Platform::Snp, b"table")]
    {
        let mut tsm = Tsm { provider: Some(provider), busy_reads: 2, ..Tsm::default() };
        check(TsmDevice::open(&mut tsm).unwrap().unwrap(), platform, certificates);
        assert_eq!(tsm.folder, None);
    }
}

#[test]
fn no_provider_is_no_hardware_and_an_unknown_one_is_an_error() {
    assert!(TsmDevice::open(&mut Tsm::default()).unwrap().is_none());
    assert!(TsmDevice::open(&mut Tsm { provider: Some("arm_cca"), ..Tsm::default() }).is_err());
}

#[test]
fn a_report_that_another_writer_touched_is_not_used() {
    let mut tsm = Tsm { provider: Some("tdx_guest"), other_writes: 1, ..Tsm::default() };
    assert!(TsmDevice::open(&mut tsm).unwrap().unwrap().quote(&[1; 64]).is_err());
    assert_eq!(tsm.folder, None);
}
