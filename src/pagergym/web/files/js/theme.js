const KEY = "pagergym.theme";

/** Follow the system until the button is pressed. A report in a sandboxed frame has no storage. */
export function themeSwitch(button) {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  quietly(() => (root.dataset.theme = localStorage.getItem(KEY) ?? ""));
  button.addEventListener("click", () => {
    const next = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system() ? "" : next;
    quietly(() => localStorage.setItem(KEY, root.dataset.theme));
  });
}

function quietly(work) {
  try {
    work();
  } catch (error) {
    if (error.name !== "SecurityError") throw error;
  }
}
