type Order = { id: number };

export async function save(order: Order): Promise<void> {
  await Promise.resolve();
  throw new Error(`order ${order.id} was not saved`);
}

export function checkout(): void {
  try {
    JSON.parse("{");
  } catch (cause) {
    throw new Error("checkout failed", { cause });
  }
}

export function remindLater(): void {
  setTimeout(() => {
    throw new RangeError("the reminder is overdue");
  }, 50);
}

export function loadOrders(): Promise<Response> {
  return fetch("/api/broken?session=abc");
}

export function sendOrder(): void {
  const request = new XMLHttpRequest();
  request.open("POST", "/api/broken/orders");
  request.send("{}");
}
