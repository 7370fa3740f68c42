const board = { notices: ["A cat is missing", "Piano for sale"] };

function count() {
  document.querySelector("output").textContent = board.notices.length;
}

document.querySelector("#count").onclick = count;
