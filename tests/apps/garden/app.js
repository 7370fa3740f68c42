const showPlants = async () => {
  const plants = await (await fetch("/api/plants")).json();
  for (const plant of plants.filter((plant) => plant.id > 0)) {
    const row = document.querySelector("#plants").appendChild(document.createElement("li"));
    row.textContent = plant.name;
  }
};

showPlants();
