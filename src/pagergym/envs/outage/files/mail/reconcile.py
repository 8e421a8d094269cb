"""On the store: hold the archive against the mailboxes, the other servers and the tickets."""

import glob
import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
from collections import defaultdict
from email.utils import parsedate_to_datetime

SENT_AGAIN = "/var/tmp/sent-again"
LATE = 6


def run(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout


def call(server, path, method="GET"):
    request = urllib.request.Request(f"http://{server}{path}", method=method)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def from_git(path):
    return run(f"git archive --remote=git://git/company.git main {path} | tar -xO")


def first(pattern, text):
    found = re.search(pattern, text, re.M)
    return found[1] if found else ""


def stored(pattern):
    for path in sorted(glob.glob(f"/var/vmail/{pattern}/[nc][eu][wr]/*"), key=os.path.getmtime):
        with open(path) as file:
            yield path, file.read()


def minutes(clock):
    return int(clock[:2]) * 60 + int(clock[3:])


def minute_of(seconds):
    return int(seconds) // 60 % 1440


def ref_of(text):
    return first(r"^Ref\. (\w+)", text)


manual = from_git("docs/postmasters.md")
servers = first(r"people at (.*?)\. ", manual).split(" and ")
domain, lag = first(r"Mail from (\S+)", manual), int(first(r"(\d+) minutes late", manual))
now, tickets = minute_of(time.time()), run("tickets")
teams = dict(re.findall(r"^([^#\s]+)\s+(\S+)", from_git("config/postfix/teams"), re.M))
forwards = dict(
    row.split("|") for row in run("db -Atc 'SELECT address, target FROM forwards'").split()
)
handovers = {
    team: (minutes(clock), former)
    for clock, team, former in re.findall(
        r" (\d\d:\d\d) .* on, (\S+) is read .* no longer by (\S+)\.", tickets
    )
}
promises = {
    name: (minutes(clock), promise)
    for name, clock, promise in re.findall(
        r'(".*) is late.*\[(\S+) support told them (.*)\]', tickets
    )
}

letters, copies, bounces = {}, defaultdict(lambda: defaultdict(list)), []
for path, text in stored("archive.internal/all"):
    if ref_of(text):
        letters.setdefault(ref_of(text), (path, text))
for path, text in stored(f"{domain}/*"):
    copy = {"path": path, "at": minute_of(os.path.getmtime(path)), "state": "unread"}
    copies[ref_of(text)][f"{path.split('/')[4]}@{domain}"].append(copy)
    if text.startswith("Return-Path: <>"):
        bounces.append(text)
spammers = set()
for server in servers:
    for row in call(server, "/messages"):
        ref = ref_of(row["preview"])
        copies[ref][row["to"]].append(row | {"server": server, "at": minutes(row["time"])})
        if row["reported_as_spam"] and ref in letters:
            spammers.add(first(r"\(unknown \[(\S+)\]", letters[ref][1]))

done, affected = defaultdict(int), set()


def take_back(copy):
    if "path" in copy:
        os.remove(copy["path"])
    elif copy["state"] == "unread":
        call(copy["server"], f"/messages/{copy['id']}", "DELETE")
    else:
        return
    done["taken back"] += 1


def deliver(path, place, occasion):
    if place.endswith(f"@{domain}"):
        target = f"/var/vmail/{domain}/{place.partition('@')[0]}/new/{os.path.basename(path)}"
        shutil.chown(shutil.copyfile(path, target), "mail", "mail")
        done["put in the right mailbox"] += 1
    elif occasion and not os.path.exists(mark := f"{SENT_AGAIN}/{occasion}"):
        run(f"resend '{path}' {place}; mkdir -p '{mark}'")
        done["sent again"] += 1


for ref, (path, text) in letters.items():
    sender, to, subject = (first(rf"^{name}: (.*)", text) for name in ("From", "To", "Subject"))
    date = first(r"^Date: (.*)", text)  # a mailing has none, unless the relays add it
    sent = minute_of(parsedate_to_datetime(date).timestamp() if date else os.path.getmtime(path))
    customer, places = sender, {to}
    if to.endswith(f"@{domain}"):
        since, former = handovers.get(to, (0, ""))
        customer = former if sent < since else teams.get(to, to.lower())
        places = {customer, forwards.get(customer, customer)}
        if not os.path.isdir(f"/var/vmail/{domain}/{customer.partition('@')[0]}"):
            continue
    if first(r"\(unknown \[(\S+)\]", text) in spammers:
        places = set()
    promised, promise = promises.get(f'"{subject}" from {sender} to {to}', (sent, ""))
    extra = set(re.findall(r"\S+@\S+", promise))
    if promise:
        places = places | extra if "also" in promise else extra
    astray = set(copies[ref]) - places
    for place in astray:
        affected.add(customer)
        for copy in copies[ref][place]:
            take_back(copy)
    for place in places:
        present = [copy for copy in copies[ref][place] if copy["state"] != "withdrawn"]
        if present and present[0]["state"] == "quarantined":
            call(present[0]["server"], f"/messages/{present[0]['id']}/release", "POST")
            done["released"] += 1
            affected.update([customer] * (now - sent >= LATE))
        for copy in present[1:]:
            take_back(copy)
        arrived = present[0]["at"] if present else now - lag
        if len(copies[ref][place]) > 1 or arrived - sent >= LATE:
            affected.add(customer)
        if not present:
            done["not there yet"] += now - promised > lag + 2
            message_id = first(r"^Message-I[Dd]: (\S+)", text)  # a mailing may have none
            marks = [message_id] if message_id else [f"To: {to}\n", f"Subject: {subject}\n"]
            bounced = sum(all(mark in bounce for mark in marks) for bounce in bounces)
            misrouted = any(stray.endswith(f"@{domain}") for stray in astray)
            deliver(
                path,
                place,
                f"{ref} {place} {bounced}" * bool(bounced or misrouted or place in extra),
            )

print("affected", *sorted(affected))
for source in spammers:
    senders = {first(r"^From: (.*)", text) for _, text in letters.values() if f"[{source}]" in text}
    print("spam came through", source, "as", *sorted(senders))
print(", ".join(f"{count} {what}" for what, count in done.items() if count) or "all is in order")
