models:
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]
  - name: members
    semantic_model: {enabled: true}
    columns:
      - {name: id, entity: {type: primary, name: rider}}
      - {name: plan, dimension: {type: categorical}}
  - name: trips
    semantic_model: {enabled: true}
    agg_time_dimension: started
    columns:
      - {name: id, entity: {type: primary, name: ride}}
      - {name: rider_id, entity: {type: foreign, name: rider}}
      - {name: started_at, granularity: day, dimension: {type: time, name: started}}
    derived_semantics:
      dimensions:
        - {name: length, type: categorical, expr: "case when minutes > 30 then 'long' else 'short' end"}
    metrics:
      - {name: trips, type: simple, agg: count, expr: 1}
      - {name: minutes, type: simple, agg: sum}
      - {name: filled_trips, type: simple, agg: sum, expr: 1, fill_nulls_with: 0, join_to_timespine: true}
      - {name: long_trips, type: simple, agg: sum, expr: 1, filter: "{{ Dimension('ride__length') }} = 'long'"}
      - {name: p25_minutes, type: simple, agg: percentile, expr: minutes, percentile: 0.25, percentile_type: discrete}
      - {name: last_minutes, type: simple, agg: sum, expr: minutes, non_additive_dimension: {name: started, window_agg: max, group_by: [rider]}}
      - {name: long_share, type: ratio, numerator: long_trips, denominator: trips}
      - {name: trips_this_month, type: cumulative, input_metric: long_trips, grain_to_date: month, period_agg: last}
      - {name: filled_so_far, type: cumulative, input_metric: filled_trips, window: 3 days}
      - name: monthly_change
        type: derived
        expr: trips - earlier
        input_metrics: [{name: trips}, {name: trips, alias: earlier, offset_window: 1 month}]
