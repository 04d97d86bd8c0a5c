// One run's samples by thread, region and time, and the part of a profile that they give under a restriction.

const decoded = /** @type {WeakMap<Profile, Run>} */ (new WeakMap());

/** @type {(profile: Profile | null) => Run | null} */
export function runOf(profile) {
  if (!profile?.timeline) return null;
  if (!decoded.has(profile)) decoded.set(profile, decode(JSON.parse(profile.timeline), profile.typical));
  return decoded.get(profile) ?? null;
}

/** @type {(data: TimelineData, name: string) => Run} */
function decode(data, name) {
  const allPlaces = data.places.map(([frame, file, line]) => ({ frame, file: data.files[file], line }));
  let places = /** @type {Place[]} */ ([]);
  const stacks = data.stacks.map(([doing, shared, ...further]) => {
    places = places.slice(0, shared).concat(further.map((at) => allPlaces[at]));
    const [activity, state, call] = data.doings[doing];
    // A sleep inside MPI is MPI's time too.
    return { places, state, call, activity: state === "running" || activity === "mpi" ? activity : state };
  });
  const threads = data.threads.map(([rank, own]) => ({ rank, name: rank == null ? own : `rank ${rank}: ${own}` }));
  const samples = /** @type {Sample[]} */ ([]);
  for (const [thread, path, slot, ...pairs] of data.cells) {
    for (let at = 0; at < pairs.length; at += 2) {
      const [stack, weight] = [stacks[pairs[at]], data.weights[pairs[at + 1]]];
      samples.push({ thread: threads[thread], regions: data.paths[path], slot, stack, weight });
    }
  }
  const ranks = [...d3.group(threads, ({ rank }) => rank)].filter(([rank]) => rank != null);
  const alone = (/** @type {Thread} */ thread) => ({ name: thread.name, threads: [thread], isRank: false });
  const lanes = ranks.length
    ? ranks.flatMap(([rank, own]) => [
        { name: `rank ${rank}`, threads: own, isRank: true },
        ...(own.length > 1 ? own.map(alone) : []),
      ])
    : threads.map(alone);
  const regions = [...new Set([...data.intervals.map(([region]) => region), ...data.paths.flat()])];
  const { slots, slotSeconds, intervals } = data;
  return { name, slots, slotSeconds, intervals, threads, lanes, regions, samples };
}

// A stretch names its run, since another case's seconds mean something else.
/** @type {(run: Run, stretch: Stretch) => string} */
export const stretchName = (run, stretch) => `${secondsOf(run, stretch).join("-")}@${run.name}`;

/** @type {(run: Run, stretch: Stretch) => number[]} */
const secondsOf = (run, stretch) => stretch.map((slot) => +(slot * run.slotSeconds).toPrecision(4));

// What the run does not have is no restriction.
/** @type {(run: Run, names: Record<"lane" | "region" | "stretch", string>) => Part} */
export function partOf(run, names) {
  const [, from, to, name] = /^([\d.]+)-([\d.]+)@(.*)$/.exec(names.stretch) ?? [];
  const [first, end] = [from, to].map((time) => Math.min(run.slots, Math.round(Number(time) / run.slotSeconds)));
  return {
    lane: run.lanes.find((lane) => lane.name === names.lane),
    region: run.regions.find((region) => region === names.region),
    stretch: name === run.name && first < end ? [first, end] : undefined,
  };
}

/** @type {(run: Run, part: Part) => string} */
export function describePart(run, { lane, region, stretch }) {
  const time = stretch && `${secondsOf(run, stretch).join(" to ")} s`;
  return [lane?.name, region && `region ${region}`, time].filter(Boolean).join(", ");
}

/** @type {(run: Run, part: Part) => Sample[]} */
export function samplesIn(run, { lane, region, stretch }) {
  const threads = new Set(lane?.threads ?? run.threads);
  const [first, end] = stretch ?? [0, Infinity];
  return run.samples.filter(
    ({ thread, regions, slot }) =>
      slot >= first && slot < end && threads.has(thread) && (!region || regions.includes(region)),
  );
}

// The heaviest comes first. Samples without a key are left out.
/** @type {<Key>(samples: Sample[], keyOf: (sample: Sample) => Maybe<Key>) => Map<Key, number>} */
export function weightsBy(samples, keyOf) {
  const sums = new Map();
  for (const sample of samples) {
    const key = keyOf(sample);
    if (key != null) sums.set(key, (sums.get(key) ?? 0) + sample.weight);
  }
  return new Map([...sums].sort((a, b) => b[1] - a[1]));
}

/** @param {Sample[]} samples */
export const mpiCalls = (samples) => [...weightsBy(samples, ({ stack }) => stack.call || null)];

/** @type {(samples: Sample[]) => Frame | undefined} */
export const hottestAtWork = (samples) =>
  [...weightsBy(samples, ({ stack }) => (stack.activity === "work" ? stack.places.at(-1)?.frame : null)).keys()][0];

// What recurs in a stack counts once in its total.
/** @type {<Key>(samples: Sample[], keyOf: (place: Place) => Key) => Map<Key, Record<WeightKind, number>>} */
export function costsBy(samples, keyOf) {
  const costs = new Map();
  for (const [{ places }, weight] of weightsBy(samples, ({ stack }) => stack)) {
    const keys = places.map(keyOf);
    for (const key of new Set(keys)) {
      if (!costs.has(key)) costs.set(key, { self: 0, total: 0 });
      costs.get(key).total += weight;
    }
    costs.get(keys.at(-1)).self += weight;
  }
  return costs;
}

// The ranks and threads stay those of the whole, and their tables restrict them.
/** @type {(whole: Profile, run: Run, part: Part) => Profile} */
export function restricted(whole, run, part) {
  const samples = samplesIn(run, part);
  const stacks = [...weightsBy(samples, ({ stack }) => stack)];
  const functions = [...costsBy(samples, ({ frame }) => frame)].sort(
    ([, a], [, b]) => b.self - a.self || b.total - a.total,
  );
  const lines = [...weightsBy(samples, ({ stack }) => stack.places.at(-1))].filter(([{ line }]) => line);
  return {
    ...whole,
    part: { name: describePart(run, part), samples },
    total: d3.sum(samples, ({ weight }) => weight),
    stacks: stacks.map(([{ places }, weight]) => [0, places.map(({ frame }) => frame), weight]),
    functions: functions.map(([frame, { self, total }]) => [frame, self, total]),
    lines: lines.slice(0, 50).map(([place, self]) => ({ ...place, self, text: textOf(whole, place) })),
    unlisted: 0,
    limits: whole.timelineLimits,
    parallel: "",
    functionMetrics: { names: [], rows: [] },
  };
}

/** @type {(profile: Profile, place: Place) => string | null} */
const textOf = ({ lines }, { file, line }) => lines.find((one) => one.file === file && one.line === line)?.text ?? null;
