select * from {{ source('raw', 'visits') }} where day > '{{ run_started_at.date() }}'
