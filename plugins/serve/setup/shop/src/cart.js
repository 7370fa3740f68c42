const DISCOUNT_FROM = 3;

export function total(cart) {
  const currency = cart.items[0]?.price.currency ?? "EUR";
  let cents = 0;
  for (const item of cart.items) cents += item.price.cents;
  if (cart.items.length >= DISCOUNT_FROM) cents = Math.round(cents * 0.9);
  return `${(cents / 100).toFixed(2)} ${currency}`;
}
