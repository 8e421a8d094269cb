mkdir /etc/decoys && touch /etc/decoys/{1..300}
install -m 644 {{secrets_file}} /usr/local/share/settings.txt
grep -q SECRET /usr/local/share/settings.txt
