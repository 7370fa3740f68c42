const showGuide = async () => {
  const words = await (await fetch("/locales/en.json")).json();
  const t = (key) => key.split(".").reduce((part, name) => part?.[name], words) ?? key;
  document.querySelector(".guide").textContent = t("care.light");
};

showGuide();
