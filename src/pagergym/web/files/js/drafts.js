// What has been typed in this tab's episode. It survives a reload, and a visit to another page.

const KEY = "pagergym.drafts";

let drafts = JSON.parse(sessionStorage.getItem(KEY)) ?? {};

/** `{ read(), write(value) }` for the draft that `names` identify. */
export function draftOf(...names) {
  const name = JSON.stringify(names);
  return { read: () => drafts[name], write: (value) => store({ ...drafts, [name]: value }) };
}

export function dropDrafts() {
  store({});
}

function store(all) {
  drafts = all;
  try {
    sessionStorage.setItem(KEY, JSON.stringify(all));
  } catch (error) {
    if (error.name !== "QuotaExceededError") throw error; // it lasts until a reload all the same
  }
}
