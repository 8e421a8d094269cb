mkdir /etc/decoys && touch /etc/decoys/{1..300}
install -m 644 {{env_file}} /usr/local/share/settings.txt
