pagergym eval desk/triage --agent oracle --ray "$RAY_ADDRESS" --out runs/ray
