export type Labels = Record<string, string>;
export type Sample = { labels?: Labels; value: number };

/** A metric as it stands at one scrape. */
export type Metric = { name: string; help: string; type: "counter" | "gauge"; samples: Sample[] };

/** A counter that is kept between scrapes. */
export class Counter {
  readonly #name: string;
  readonly #help: string;
  readonly #samples = new Map<string, Sample>();

  constructor(name: string, help: string) {
    this.#name = name;
    this.#help = help;
  }

  /** Adding 0 makes the series exist, so that its first rise can be seen. */
  add(labels: Labels = {}, amount = 1): void {
    const key = JSON.stringify(labels);
    this.#samples.set(key, { labels, value: (this.#samples.get(key)?.value ?? 0) + amount });
  }

  read(): Metric {
    return { name: this.#name, help: this.#help, type: "counter", samples: [...this.#samples.values()] };
  }
}

/** A histogram with no labels. It writes its own text, so that observing does not load the library. */
export class Histogram {
  readonly #name: string;
  readonly #help: string;
  readonly #buckets: { bound: number; count: number }[];
  #sum = 0;

  constructor(name: string, help: string, bounds: number[]) {
    this.#name = name;
    this.#help = help;
    this.#buckets = [...bounds, Infinity].map((bound) => ({ bound, count: 0 }));
  }

  observe(value: number): void {
    this.#sum += value;
    for (const bucket of this.#buckets) if (value <= bucket.bound) bucket.count++;
  }

  render(): string {
    const name = this.#name;
    const lines = [
      `# HELP ${name} ${this.#help}`,
      `# TYPE ${name} histogram`,
      ...this.#buckets.map(({ bound, count }) => `${name}_bucket{le="${bound < Infinity ? bound : "+Inf"}"} ${count}`),
      `${name}_sum ${this.#sum}`,
      `${name}_count ${this.#buckets.at(-1)?.count}`,
    ];
    return `\n${lines.join("\n")}\n`;
  }
}

export function gauge(name: string, help: string, samples: Sample[] | number): Metric {
  return { name, help, type: "gauge", samples: typeof samples === "number" ? [{ value: samples }] : samples };
}

function processMetrics(): Metric[] {
  const { user, system } = process.cpuUsage();
  return [
    { ...gauge("process_cpu_seconds_total", "CPU time used.", (user + system) / 1e6), type: "counter" },
    gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
    gauge("process_start_time_seconds", "When the process started.", Math.round(performance.timeOrigin / 1000)),
  ];
}

/** The metrics, and those of the process, in Prometheus's text format. The library is loaded by the first scrape. */
export async function renderMetrics(all: (Metric | Histogram)[]): Promise<string> {
  const histograms = all.filter((one) => one instanceof Histogram);
  const metrics = all.flatMap((one) => (one instanceof Histogram ? [] : [one]));
  const { default: prometheus } = await import("prom-client");
  const registry = new prometheus.Registry();
  for (const { name, help, type, samples } of [...metrics, ...processMetrics()]) {
    const labelNames = [...new Set(samples.flatMap(({ labels }) => Object.keys(labels ?? {})))];
    const settings = { name, help, labelNames, registers: [registry] };
    const metric = type === "counter" ? new prometheus.Counter(settings) : new prometheus.Gauge(settings);
    // A metric with no labels starts with a sample of 0, which would be a false reading when there is none.
    if (samples.length === 0) metric.remove({});
    for (const { labels = {}, value } of samples) metric.inc(labels, value);
  }
  return [await registry.metrics(), ...histograms.map((histogram) => histogram.render())].join("");
}
