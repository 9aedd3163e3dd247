//! The guard against a scheduler that lies, on the graph A -> B -> C with A -> C.

use davy_sealed::guard::{admit, admit_updates};
use davy_sealed::job::{Input, Job, Stage};
use davy_sealed::keys::{Share, StreamSecret};
use davy_sealed::receipt::AccumulatorUpdates;
use davy_sealed::stream::{Header, StreamWriter, Unguarded};
use davy_sealed::{Violation, random_id};
use davy_wire::{Id, TaskId};

const A: u32 = 0;
const B: u32 = 1;
const C: u32 = 2;

struct World {
    job: Job,
    id: Id,
    secret: StreamSecret,
}

/// The headers that one attempt wrote.
type Run = Vec<Header>;

fn task(stage: u32, task: u32) -> TaskId {
    TaskId { stage, task }
}

impl World {
    fn new() -> Self {
        let stage = |inputs: &[u32]| Stage {
            tasks: 2,
            inputs: inputs.iter().map(|&stage| Input { stage, ..Input::default() }).collect(),
            plan: vec![],
        };
        let stages = vec![stage(&[]), stage(&[A]), stage(&[B, A, A])];
        let job = Job { stages, ..Job::default() };
        Self { job, id: random_id(), secret: Share::generate().result_secret() }
    }

    /// Runs `reader` on the streams that these runs addressed to it.
    fn run(&self, reader: TaskId, inputs: &[&[&Run]]) -> Result<Run, Violation> {
        let pick = |(input, runs): (u32, &&[&Run])| {
            runs.iter().map(|run| stream(run, reader, input)).collect()
        };
        self.feed(reader, (0..).zip(inputs).map(pick).collect())
    }

    fn feed(&self, reader: TaskId, inputs: Vec<Vec<Header>>) -> Result<Run, Violation> {
        let open = |header: &Header| {
            Unguarded::open(&self.secret, &StreamWriter::new(&self.secret, header).1).unwrap()
        };
        let offered = inputs.iter().map(|headers| headers.iter().map(open).collect()).collect();
        let views = admit(&self.job, self.id, reader, offered)?.views;
        let attempt = random_id();
        let consumers =
            self.job.outputs(reader.stage).into_iter().flat_map(|(_, consumers)| consumers);
        let header = |consumer| Header {
            job: self.id,
            producer: reader,
            attempt,
            consumer,
            views: views.clone(),
        };
        Ok(consumers.map(header).collect())
    }

    fn stage(&self, stage: u32, inputs: &[&[&Run]]) -> [Run; 2] {
        [0, 1].map(|at| self.run(task(stage, at), inputs).unwrap())
    }
}

fn stream(run: &Run, reader: TaskId, input: u32) -> Header {
    let mine = |header: &&Header| {
        let to = header.consumer;
        (to.stage, to.input) == (reader.stage, input) && to.task.is_none_or(|to| to == reader.task)
    };
    run.iter().find(mine).unwrap().clone()
}

#[test]
fn any_one_run_of_each_task_is_accepted() {
    let world = World::new();
    let ([a0, _], [_, a1]) = (world.stage(A, &[]), world.stage(A, &[]));
    let a = [&a0, &a1];
    let ([b0, _], [_, b1]) = (world.stage(B, &[&a]), world.stage(B, &[&a]));
    let [c0, c1] = world.stage(C, &[&[&b0, &b1], &a, &a]);
    assert_eq!(world.run(task(world.job.client(), 0), &[&[&c0, &c1]]), Ok(vec![]));
}

#[test]
fn each_task_counts_exactly_once() {
    let world = World::new();
    let ([a0, a1], [again, _]) = (world.stage(A, &[]), world.stage(A, &[]));
    let run = |runs: &[&Run]| world.run(task(B, 0), &[runs]).unwrap_err();
    assert_eq!(run(&[]), Violation::Skipped(task(A, 0)));
    assert_eq!(run(&[&a0]), Violation::Skipped(task(A, 1)));
    assert_eq!(run(&[&a1, &a0]), Violation::Skipped(task(A, 0)));
    assert_eq!(run(&[&a0, &again]), Violation::Repeated(task(A, 0)));
    assert_eq!(run(&[&a0, &a1, &again]), Violation::Repeated(task(A, 0)));
    assert!(world.run(task(B, 0), &[]).is_err());
}

#[test]
fn a_stream_serves_only_its_own_consumer() {
    let world = World::new();
    let a = world.stage(A, &[]);
    let b = world.stage(B, &[&[&a[0], &a[1]]]);
    let to = |runs: &[Run; 2], reader, input| {
        runs.iter().map(|run| stream(run, reader, input)).collect::<Vec<_>>()
    };
    let misaddressed = Err(Violation::Misaddressed(task(A, 0)));

    // Another partition, another stage, the other side of a self-join, another job.
    assert_eq!(world.feed(task(B, 0), vec![to(&a, task(B, 1), 0)]), misaddressed);
    let c = task(C, 0);
    assert_eq!(world.feed(task(B, 0), vec![to(&a, c, 1)]), misaddressed);
    assert_eq!(world.feed(c, vec![to(&b, c, 0), to(&a, c, 2), to(&a, c, 1)]), misaddressed);
    let other = World { id: random_id(), ..world };
    assert_eq!(other.feed(task(B, 0), vec![to(&a, task(B, 0), 0)]), misaddressed);
}

#[test]
fn two_runs_of_a_stage_cannot_be_mixed() {
    let world = World::new();
    let ([a0, a1], [again, _]) = (world.stage(A, &[]), world.stage(A, &[]));
    let (first, second) = ([&a0, &a1], [&again, &a1]);
    let ([b0, b1], [_, b1_second]) = (world.stage(B, &[&first]), world.stage(B, &[&second]));
    let run = |inputs: &[&[&Run]]| world.run(task(C, 0), inputs);
    let mixed = Err(Violation::MixedRuns(A));

    // Two tasks of B read different runs; B and C do; two inputs of C do.
    assert_eq!(run(&[&[&b0, &b1_second], &first, &first]), mixed);
    assert_eq!(run(&[&[&b0, &b1], &second, &second]), mixed);
    assert_eq!(run(&[&[&b0, &b1], &first, &second]), mixed);
}

#[test]
fn updates_count_only_from_the_run_that_was_read() {
    let world = World::new();
    let ([a0, a1], [again, _]) = (world.stage(A, &[]), world.stage(A, &[]));
    let views = &world.run(task(B, 0), &[&[&a0, &a1]]).unwrap()[0].views;
    let admit = |runs: &[&Run]| {
        let updates = |run: &&Run| AccumulatorUpdates {
            attempt: run[0].attempt.0.to_vec(),
            entries: vec![vec![1]],
        };
        admit_updates(views, A, runs.iter().map(updates).collect())
    };
    assert_eq!(admit(&[&a0, &a1]), Ok(vec![vec![1]; 2]));
    for wrong in [&[&again, &a1][..], &[&a0, &a0], &[&a0], &[&a0, &a1, &a1]] {
        assert_eq!(admit(wrong), Err(Violation::MixedRuns(A)));
    }
}
