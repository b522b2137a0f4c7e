{{ config(severity='warn') }}
-- A loan lasts at least a day.
select * from {{ ref('loans') }} where days < 1
