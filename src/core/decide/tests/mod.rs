mod cases;
mod lane;
mod ordering;
mod properties;
