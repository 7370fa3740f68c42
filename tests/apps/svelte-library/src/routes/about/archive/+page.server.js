export function load() {
  throw new Error("The archive has moved");
}
