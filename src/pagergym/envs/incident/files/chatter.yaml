# Harmless entries, among which the ones that matter are found.
tickets:
  - Do you ship to Iceland? I could not find it in the help pages.
  - The lamp arrived with a chipped base. May I have another?
  - Please stop sending me the newsletter.
  - Last month checkout was slow for an hour. It has been fine since; I only wanted you to know.
  - I forgot which email I signed up with. I found it in the end, so no need to reply.
  - Could you add gift wrapping in green?
  - My neighbour took in the parcel. Thank you for the note.
changes:
  - Renewed the domain for two years.
  - Reviewed the settings for the yearly audit. No finding.
  - The banner for the spring sale is down.
  - Moved the warehouse export to the afternoon, on their side.
  - Saved several settings files again while trying a new editor.
  - Held payments for a ledger migration. That finished on time.
  - Ran the failover drill. Somebody should check that all was put back.
  - Tuned some limits and timeouts after the load test.
people: [Amara, Bao, Caleb, Dina, Esra, Farid, Greta, Hugo]
