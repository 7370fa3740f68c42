interface Item {
  name: string;
  price: { cents: number };
}

export interface Cart {
  items: Item[];
}

export function total(cart: Cart): number {
  const first = cart.items[0].price.cents;
  return first * cart.items.length;
}
