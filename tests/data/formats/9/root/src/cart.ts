export function total(cart) {
  return cart.items[0] && cart.items[0].price;
}
