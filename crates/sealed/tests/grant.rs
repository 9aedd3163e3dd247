//! Key release, and what an enclave refuses.

use davy_attest::{Channel, Collateral, Evidence, Measurement, Policy, Roots, Verifier};
use davy_sealed::grant::{EnclaveKey, Grant};
use davy_sealed::job::{Holder, Job, JobRef};
use davy_sealed::keys::{FileKey, RootSecret, Share};
use davy_sealed::random_id;
use davy_wire::ObjectName;

fn release(owner: &RootSecret, enclave: &EnclaveKey, grant: &Grant) -> Vec<u8> {
    release_to(1, owner, enclave, grant)
}

fn release_to(measurement: u8, owner: &RootSecret, enclave: &EnclaveKey, grant: &Grant) -> Vec<u8> {
    let (measurement, job) = (Measurement(vec![measurement; 32]), &grant.job.id.0);
    let evidence = Evidence::simulated(&measurement, enclave.public(), job);
    let policy = Policy { simulated: vec![measurement], ..Policy::default() };
    let verifier = Verifier { roots: &Roots::vendors(), now: 0 };
    let verified = verifier.verify(&evidence, &Collateral::None, job, Channel::OwnChild, &policy);
    grant.seal(owner, &verified.unwrap()).unwrap()
}

fn one_stage() -> Job {
    Job { stages: vec![Default::default()], ..Job::default() }
}

fn propose(recipient: &[u8], id: davy_wire::Id, share: &Share) -> (JobRef, Vec<u8>) {
    Job { recipients: vec![recipient.to_vec()], ..one_stage() }.seal(id, share)
}

fn grant(job: JobRef, share: &Share) -> Grant {
    Grant { job, share: share.clone(), file_keys: Default::default(), noise_secrets: vec![] }
}

#[test]
fn a_grant_opens_its_job_and_no_other() {
    let (owner, enclave, share) =
        (RootSecret::generate(), EnclaveKey::generate(), Share::generate());
    let (job, sealed) = propose(b"me", random_id(), &share);
    let (file, key) = (ObjectName::from(random_id()), FileKey::generate());
    let mut grant = grant(job, &share);
    grant.file_keys.insert(file.clone(), key.clone());

    let granted =
        enclave.accept(&[owner.owner()], job.id, &[release(&owner, &enclave, &grant)]).unwrap();
    assert_eq!(granted.file_key(&file, None).unwrap().expose(), key.expose());
    assert_eq!(granted.open(&sealed).unwrap().0.recipients, [b"me"]);
    assert!(granted.open(&propose(b"you", job.id, &share).1).is_err());
}

#[test]
fn a_grant_is_for_one_owner_enclave_and_job() {
    let (owner, enclave, share) =
        (RootSecret::generate(), EnclaveKey::generate(), Share::generate());
    let (job, _) = propose(b"me", random_id(), &share);
    let (owners, grant) = ([owner.owner()], grant(job, &share));
    let good = release(&owner, &enclave, &grant);

    let stranger = release(&RootSecret::generate(), &enclave, &grant);
    assert!(enclave.accept(&owners, job.id, &[stranger]).is_err());
    assert!(EnclaveKey::generate().accept(&owners, job.id, &[&good]).is_err());
    assert!(enclave.accept(&owners, random_id(), &[&good]).is_err());
    for at in 0..good.len() {
        let mut changed = good.clone();
        changed[at] ^= 1;
        assert!(enclave.accept(&owners, job.id, &[changed]).is_err(), "byte {at}");
    }
}

#[test]
fn every_owner_must_grant_the_same_job() {
    let (one, two, enclave) =
        (RootSecret::generate(), RootSecret::generate(), EnclaveKey::generate());
    let (owners, id, share) = ([one.owner(), two.owner()], random_id(), Share::generate());
    let ((job, _), (other, _)) = (propose(b"me", id, &share), propose(b"you", id, &share));
    let first = release(&one, &enclave, &grant(job, &share));
    let second = |job| release(&two, &enclave, &grant(job, &Share::generate()));

    assert!(enclave.accept(&owners, id, &[&first, &second(job)]).is_ok());
    assert!(enclave.accept(&owners, id, &[&first, &second(other)]).is_err());
    assert!(enclave.accept(&owners, id, &[&first]).is_err());
}

#[test]
fn a_joint_job_opens_only_in_an_enclave_of_just_its_owners() {
    let (secrets, enclave) = ([(); 3].map(|()| RootSecret::generate()), EnclaveKey::generate());
    let opens = |named: &[usize], measured: &[usize]| {
        let owners = named.iter().map(|at| secrets[*at].owner().0.to_vec()).collect();
        let share = Share::generate();
        let (job, sealed) = Job { owners, ..one_stage() }.seal(random_id(), &share);
        let granted = |at: &usize| {
            (secrets[*at].owner(), release(&secrets[*at], &enclave, &grant(job, &share)))
        };
        let (owners, grants): (Vec<_>, Vec<_>) = measured.iter().map(granted).unzip();
        enclave.accept(&owners, job.id, &grants).unwrap().open(&sealed).is_ok()
    };
    assert!(opens(&[0, 1], &[0, 1]));
    for measured in [&[0][..], &[1, 0], &[0, 2], &[0, 1, 2]] {
        assert!(!opens(&[0, 1], measured));
    }
    assert!(!opens(&[], &[0, 1]));
}

#[test]
fn a_files_key_is_the_one_that_its_holder_committed_to() {
    let (secrets, enclave) = ([(); 2].map(|()| RootSecret::generate()), EnclaveKey::generate());
    let (file, keys) = (ObjectName::from(random_id()), [(); 2].map(|()| FileKey::generate()));
    let (job, _) = propose(b"me", random_id(), &Share::generate());
    let grants = [0, 1].map(|at| {
        let mut grant = grant(job, &Share::generate());
        grant.file_keys.insert(file.clone(), keys[at].clone());
        release(&secrets[at], &enclave, &grant)
    });
    let owners = secrets.each_ref().map(RootSecret::owner);
    let granted = enclave.accept(&owners, job.id, &grants).unwrap();
    let key = |owner, committed: usize| {
        let holder = Holder { owner, commitment: keys[committed].commitment().to_vec() };
        granted.file_key(&file, Some(&holder)).map(FileKey::expose)
    };
    assert_eq!([key(0, 0), key(1, 1)], keys.each_ref().map(|key| Some(key.expose())));
    assert_eq!([key(1, 0), key(2, 0)], [None; 2]);
    assert!(granted.file_key(&file, None).is_none());
}

#[test]
fn code_runs_only_for_a_sole_owner_who_gave_its_key() {
    let (enclave, share) = (EnclaveKey::generate(), Share::generate());
    let (object, key) = (ObjectName::from(random_id()), FileKey::generate());
    let (code, _) = davy_sealed::code::CodeRef::seal(vec![], false, &object, &key);
    let mut grant = grant(propose(b"me", random_id(), &share).0, &share);
    let is_permitted = |grant: &Grant, owners: usize| {
        let owners: Vec<_> = (0..owners).map(|_| RootSecret::generate()).collect();
        let grants: Vec<_> = owners.iter().map(|owner| release(owner, &enclave, grant)).collect();
        let owners: Vec<_> = owners.iter().map(RootSecret::owner).collect();
        enclave.accept(&owners, grant.job.id, &grants).unwrap().permit(&code).is_some()
    };
    assert!(!is_permitted(&grant, 1));
    grant.file_keys.insert(object, key);
    assert!(is_permitted(&grant, 1) && !is_permitted(&grant, 2));
}

#[test]
fn noise_follows_from_the_committed_secrets_the_digest_and_the_measurement_alone() {
    let (owners, offers) =
        ([(); 2].map(|()| RootSecret::generate()), [(); 2].map(|()| random_id()));
    let secret = |at: usize, offer: usize| owners[at].noise_secret(offers[offer]);
    // Each call is a run of its own, with a new enclave, id and shares.
    let key = |recipient: &[u8], measured: [u8; 2], granted: [usize; 2], committed: [usize; 2]| {
        let (enclave, id) = (EnclaveKey::generate(), random_id());
        let (job, _) = propose(recipient, id, &Share::generate());
        let grants = [0, 1].map(|at| {
            let noise_secrets = vec![secret(at, granted[at])];
            let grant = Grant { noise_secrets, ..grant(job, &Share::generate()) };
            release_to(measured[at], &owners[at], &enclave, &grant)
        });
        let holders = [0, 1].map(|at| Holder {
            owner: at as u32,
            commitment: secret(at, committed[at]).commitment().to_vec(),
        });
        let granted = enclave.accept(&owners.each_ref().map(RootSecret::owner), id, &grants);
        granted.unwrap().noise_key(&holders).map(|key| *key.expose())
    };
    let first = key(b"me", [1, 1], [0, 0], [0, 0]).unwrap();
    assert_eq!(key(b"me", [1, 1], [0, 0], [0, 0]), Some(first));
    for other in [
        key(b"you", [1, 1], [0, 0], [0, 0]),
        key(b"me", [2, 2], [0, 0], [0, 0]),
        key(b"me", [1, 1], [1, 0], [1, 0]),
        key(b"me", [1, 1], [0, 1], [0, 1]),
    ] {
        assert_ne!(other.unwrap(), first);
    }
    assert_eq!(key(b"me", [1, 1], [0, 1], [0, 0]), None);
    assert_eq!(key(b"me", [2, 1], [0, 0], [0, 0]), None);
}
