export default function Second() {
  return <h1 id="arrived">Second page</h1>;
}
