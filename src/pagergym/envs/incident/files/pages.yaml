# From `medium` up, a page names one symptom. Every family with that symptom shares its words, and
# so does a false alarm.
website:
  - The alert on the website is firing.
  - Monitoring says that the home page is failing.
login:
  - The alert on signing in is firing.
  - Monitoring says that customers have trouble with their accounts.
catalog:
  - The alert on the catalogue is firing.
  - Monitoring says that the API is failing.
transfers:
  - The alert on sending credit is firing.
  - Monitoring says that transfers are failing.
checkout:
  - The alert on checkout is firing.
  - Monitoring says that orders or payments are failing.
fulfilment:
  - The alert on fulfilment is firing.
  - Monitoring says that receipts are not going out.
saturation:
  - "The saturation alert is firing: CPU, memory or a disk."
  - Monitoring says that the host is short of CPU, memory or disk space.
backup:
  - The alert on the age of the database backup is firing.
