function findAccount() {
  return undefined;
}

export default function Account() {
  return <h1>{findAccount().owner}</h1>;
}
