mod cases;
mod lane;
mod properties;
