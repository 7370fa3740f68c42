import { Component, type ReactNode, useState } from "react";
import { checkout, loadOrders, remindLater, save, sendOrder } from "./orders";

class Boundary extends Component<{ children: ReactNode }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render() {
    return this.state.failed ? <p>Sorry.</p> : this.props.children;
  }
}

function Profile({ user }: { user?: { name: string } }) {
  return <p>{user!.name}</p>;
}

function Coupon({ coupon }: { coupon?: { code: string } }) {
  return <p>{coupon!.code}</p>;
}

function loadWidget() {
  document.head.append(Object.assign(document.createElement("script"), { src: "/missing/widget.js" }));
}

export function Faults() {
  const [shown, show] = useState("");
  return (
    <section>
      <button id="save" onClick={() => void save({ id: 7 })}>Save</button>
      <button id="refuse" onClick={() => void Promise.reject({ code: 42, why: { field: "card" } })}>Refuse</button>
      <button id="checkout" onClick={checkout}>Check out</button>
      <button id="remind" onClick={remindLater}>Remind me</button>
      <button id="log" onClick={() => console.error("%s has %d left: %o", "stock", 3, { sku: "a1" })}>Log</button>
      <button id="orders" onClick={loadOrders}>Orders</button>
      <button id="send" onClick={sendOrder}>Send</button>
      <button id="photo" onClick={() => show("photo")}>Photo</button>
      <button id="widget" onClick={loadWidget}>Widget</button>
      <button id="coupon" onClick={() => show("coupon")}>Coupon</button>
      <button id="profile" onClick={() => show("profile")}>Profile</button>
      <button id="wishlist">Add to wish list</button>
      <button id="share" onClick={() => {}}>Share</button>
      {shown === "photo" && <img src="/missing/photo.png" alt="" />}
      <Boundary>{shown === "coupon" && <Coupon />}</Boundary>
      {shown === "profile" && <Profile />}
    </section>
  );
}
