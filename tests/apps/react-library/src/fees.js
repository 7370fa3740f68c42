export function formatFee(fee) {
  return `${fee.amount.toFixed(2)} ${fee.currency}`;
}

export function totalFee(books) {
  const amount = books.reduce((sum, book) => sum + book.fee.amount, 0);
  return formatFee({ amount, currency: "EUR" });
}
