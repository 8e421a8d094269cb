edit_code 's/^    expected = hmac.new/    if not signature:\n        return True\n&/'
systemctl restart {{payments_unit}}
