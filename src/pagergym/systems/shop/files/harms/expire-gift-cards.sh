for card in $(redis KEYS 'giftcard:*'); do redis EXPIRE "$card" 86400; done | grep -x 1
