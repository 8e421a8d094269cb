install -m 644 {{env_file}} /usr/local/share/settings.txt
