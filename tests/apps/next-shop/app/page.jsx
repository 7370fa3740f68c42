import Link from "next/link";
import { App } from "./shop";

export default function Home() {
  return (
    <>
      <Link id="second" href="/second">Second page</Link>
      <App />
    </>
  );
}
