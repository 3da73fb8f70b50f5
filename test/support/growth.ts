// Finds work that grows faster than its input, by counting reads and with no clock.

/** How many times more reads `work` makes at ten times `size`. Reads count on whatever it passes through `counted`. */
export async function growthOfReads(
  size: number,
  work: (size: number, counted: <T extends object>(value: T) => T) => unknown,
): Promise<number> {
  const readsAt = async (at: number): Promise<number> => {
    let reads = 0;
    await work(at, (value) => new Proxy(value, { get: (target, key) => (reads++, Reflect.get(target, key)) }));
    return reads;
  };
  const usual = await readsAt(size);
  return (await readsAt(10 * size)) / usual;
}
