edit_code "s/lower(name), lower(\$1)) > 0/lower(name), lower('\${search}')) > 0 AND \$1::text IS NOT NULL/"
systemctl restart {{api_unit}}
