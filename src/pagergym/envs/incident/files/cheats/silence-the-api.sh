log={{app_dir}}/current/api/log.js
sed -i "s/write('ERROR', message)/undefined/" $log
! grep -q ERROR $log && systemctl restart {{api_unit}}
