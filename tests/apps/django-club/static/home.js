const output = document.querySelector("output");

function greet({ members }) {
  const newest = members[0].town.name;
  output.textContent = `${members.length} members, the newest from ${newest}`;
}

fetch("/api/members/")
  .then((reply) => reply.json())
  .then(greet);
